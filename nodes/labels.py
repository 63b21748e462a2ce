"""What a reply calls a slot or a task. A Korean reply does without the form's English names."""

import re

from lineage.nodes.forms import Form, Slot
from lineage.nodes.reader.vocabulary import name_words
from lineage.nodes.reader.words import HANGUL

_GLOSSARY = """
날짜: day, date | 시간: time, hour | 일시: when, datetime | 이름: name, first name, full name
성: last name | 인원: guests, people, persons, party size, passengers, travelers, headcount
성인 수: adults | 아이 수: children, kids | 전화번호: phone, phone number, mobile
이메일: email, email address | 주소: address | 금액: amount | 가격: price | 예산: budget | 팁: tip
계좌: account | 계좌번호: account number | 받는 분: recipient, payee, receiver | 은행: bank | 카드: card
결제 방법: payment, payment method | 수량: count, quantity | 크기: size | 색상: color, colour
종류: kind, type, category | 제목: title | 메뉴: dish, menu | 음식: food, cuisine | 음료: drink
토핑: topping, toppings | 항목: item, items | 상품: product | 주문 번호: order number, order id
배달: delivery | 메모: note, notes, memo, comment | 사유: reason | 문제: problem, issue | 설명: description
증상: symptom, symptoms | 환자: patient | 의사: doctor | 진료과: department | 보험: insurance, insured
보험사: insurer | 나이: age | 생년월일: birthday, birth date, date of birth, dob | 도시: city
장소: place, location | 출발지: origin, from city | 목적지: destination, to city | 체크인: check in
체크아웃: check out | 시작일: start date | 종료일: end date | 시작 시간: start time | 종료 시간: end time
기간: duration, length | 숙박 일수: nights | 객실: room, room type | 좌석: seat, seats, seating
조식: breakfast | 주차: parking | 반려동물: pet, pets | 고객: customer, guest | 서비스: service
방법: method
"""
_KOREAN = {
    english.strip(): korean.strip()
    for korean, names in re.findall(r"([^|\n]+):([^|\n]+)", _GLOSSARY)
    for english in names.split(",")
}
_BY_TYPE = {
    "date": "날짜",
    "time": "시간",
    "datetime": "일시",
    "money": "금액",
    "duration": "기간",
    "place": "장소",
    "email": "이메일",
    "phone": "전화번호",
    "name": "이름",
    "address": "주소",
    "int": "수량",
    "number": "수치",
    "choice": "선택 항목",
}


def label_of(slot: Slot, language: str, form: Form | None = None) -> str:
    """The slot's label. Lacking a Korean one, an everyday word for it, unless another slot has that word."""
    label = slot.label(language)
    if language != "ko" or "ko" in slot.labels or HANGUL.search(label):
        return label
    others = [each for each in form.slots.values() if each.name != slot.name] if form else []
    taken = {word for each in others for word in [each.label("ko"), *_korean_words(each)[:1]]}
    return next((word for word in _korean_words(slot) if word not in taken), label)


def _korean_words(slot: Slot) -> list[str]:
    """The best first: the form's own, the whole name's, each of its words', its last word's, the type's."""
    if HANGUL.search(slot.label("ko")):
        return []
    parts = [word for word in name_words(slot.label("en")) if word not in ("has", "your", "the")]
    parts = parts[2:] if parts[:2] == ["number", "of"] else parts
    each = [_KOREAN.get(word, "") for word in parts]
    found = [_KOREAN.get(" ".join(parts)), all(each) and " ".join(each), *each[-1:], _BY_TYPE.get(slot.type)]
    return [*filter(HANGUL.search, slot.words), *(word for word in found if word)]


def task_name(form: Form, task: str, language: str) -> str:
    spoken = (*form.tasks[task].phrases, form.tasks[task].description.rstrip(".")) if language == "ko" else ()
    return next(filter(HANGUL.search, spoken), " ".join(name_words(task)))
