name: schedule
slots:
  title:
    label: {en: title, ko: 제목}
    ask: {en: What should I call it?, ko: 제목을 알려 주시겠어요?}
    example: {en: Dentist, ko: 치과 진료}
  date:
    type: date
    label: {en: date, ko: 날짜}
    ask: {en: Which date?, ko: 날짜를 알려 주시겠어요?}
  time: {type: time, label: {en: time, ko: 시간}}
  end_time: {type: time, label: {en: end time, ko: 종료 시간}}
  kind:
    label: {en: kind, ko: 종류}
    choices:
      personal_schedule: {en: [personal schedule], ko: [개인 일정]}
      group_schedule: {en: [group schedule], ko: [그룹 일정]}
      todo: {en: [to-do], ko: [할 일]}
      reminder: {en: [reminder], ko: [알림]}
      schedule: {en: [schedule], ko: [일정]}
  ids:
    type: int
    many: true
    label: {en: id, ko: 번호}
    ask: {en: Which one? Tell me its id., ko: 몇 번인가요?}
  until:
    type: date
    label: {en: last date, ko: 마지막 날짜}
    ask: {en: Until which date?, ko: 언제까지인가요?}
  after: {type: time, label: {en: start of the span, ko: 시작 시간}}
  before: {type: time, label: {en: end of the span, ko: 끝 시간}}
  everything: {type: bool, label: {en: everything, ko: 전체}}
  one: {type: bool, label: {en: a single item, ko: 한 건}}
  that: {type: bool, label: {en: the last item, ko: 방금 그 항목}}
  confirmation: {label: {en: confirmation, ko: 확인}}
  new_title: {label: {en: new title, ko: 새 제목}}
  new_date: {type: date, label: {en: new date, ko: 새 날짜}}
  new_time:
    type: time
    label: {en: new time, ko: 새 시간}
    ask:
      en: What should change? Give a date, a time, or a title in quotes.
      ko: 어떻게 바꿀까요? 날짜나 시간, 또는 따옴표로 묶은 제목을 알려 주세요.
  new_kind:
    label: {en: new kind, ko: 새 종류}
    choices: [personal_schedule, group_schedule, todo, reminder]
tasks:
  save:
    description: Add a schedule, a to-do or a reminder
    required: [title, date]
    optional: [time, end_time, kind]
  list:
    description: Show what is planned
    optional: [title, date, until, time, after, before, kind, everything]
  get:
    description: Show one item, by its id
    required: [ids]
    optional: [that]
  update:
    description: Change an item
    optional: [ids, that, title, date, until, time, kind, new_title, new_date, new_time, new_kind, end_time]
  delete:
    description: Delete items
    optional: [ids, that, one, title, date, until, time, after, before, kind, everything, confirmation]
rules: schedule.dl
