name: claim
slots:
  policy_number:
    label: {en: policy number, ko: 증권 번호}
    ask: {en: "What is your policy number?", ko: "증권 번호를 알려 주시겠어요?"}
    example: P-1001
  incident_date:
    type: date
    label: {en: date of the damage, ko: 사고 날짜}
    ask: {en: "When did the damage happen?", ko: "사고가 언제 일어났나요?"}
  damage:
    type: money
    min: 0
    label: {en: repair cost, ko: 수리비}
    ask: {en: "How much will the repair cost?", ko: "수리비는 얼마인가요?"}
  garage:
    required: {policy.cover: full}
    label: {en: garage, ko: 정비소}
    ask: {en: "Which garage should do the repair?", ko: "어느 정비소에서 수리하시겠어요?"}
  other_driver:
    required: false
    label: {en: other driver, ko: 상대 운전자}
    ask: {en: "What is the other driver's name?", ko: "상대 운전자의 이름은 무엇인가요?"}
rules: insurance_claim.dl
messages:
  before_cover:
    en: That is before the policy began.
    ko: 보험이 시작되기 전의 날짜예요.
