name: transfer
confirm: true
slots:
  payee:
    label: {en: payee, ko: 받는 분}
    ask: {en: Who is it for?, ko: 누구에게 보낼까요?}
    choices: {ann: {en: [Ann], ko: [영희]}, bob: {en: [Bob], ko: [철수]}, mom: {en: [Mom, mother], ko: [엄마, 어머니]}}
  amount:
    type: money
    min: 0.01
    label: {en: amount, ko: 금액}
    ask: {en: How much?, ko: 얼마를 보낼까요?}
tasks:
  transfer:
    phrases: [send, pay, 송금, 이체, 보내]
    required: [payee, amount]
rules: |
  violation(R, Slot, "vague") :- present(R, Slot, "any").
messages:
  vague: {en: I need to know exactly., ko: 정확히 말씀해 주셔야 해요.}
