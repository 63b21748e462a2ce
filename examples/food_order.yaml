name: order
confirm: true
slots:
  items:
    many: true
    label: {en: order, ko: 주문 메뉴}
    ask: {en: What would you like?, ko: 무엇을 주문하시겠어요?}
    slots:
      dish:
        choices:
          pizza: {en: pizza, ko: 피자}
          salad: {en: salad, ko: 샐러드}
          cola: {en: [cola, coke], ko: 콜라}
      count: {type: int, min: 1, max: 20, default: 1}
      size:
        choices: {small: {en: small, ko: [스몰, 작은]}, large: {en: [large, big], ko: [라지, 큰]}}
        required: {dish: pizza}
        ask: {en: "What size for the {dish}?", ko: "{dish} 크기는 어떻게 할까요?"}
  name:
    type: name
    ask: {en: What name is it under?, ko: 성함이 어떻게 되세요?}
rules: |
  .decl pizzas(request: symbol, total: int64)
  pizzas(R, sum(N)) :- item(R, "items.dish", I, "pizza"), item_amount(R, "items.count", I, N).

  violation(R, "items", "oven_full") :- pizzas(R, Total), Total > 6.
messages:
  oven_full: {en: Our oven takes six pizzas at most., ko: 피자는 여섯 판까지 주문하실 수 있어요.}
