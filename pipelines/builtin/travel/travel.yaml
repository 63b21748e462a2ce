name: travel
rules: travel.dl
tasks:
  travel:
    phrases: [trip, vacation, holiday, journey, getaway, 여행, 휴가, 놀러, 떠나]
    required: [hasDestination, hasCompanionType, hasPriority, hasDuration, hasBudget]
    optional: [hasTripKind, hasPassport]
slots:
  hasDestination:
    type: place
    label: {en: destination, ko: 여행지}
    ask: {en: "Where would you like to go?", ko: "어디로 여행을 가고 싶으세요?"}
    words: [city, place, where, 목적지, 행선지, 장소]
  hasCompanionType:
    type: choice
    label: {en: companions, ko: 동행인 유형}
    ask: {en: "Who are you going with: friends, family, a partner, or on your own?", ko: "동행인 유형은요? 친구, 가족, 연인과 함께인지, 혼자인지 알려 주세요."}
    words: [companion, who, 동행, 일행]
    choices:
      Friend:
        en: [friends, buddy, buddies, pal, mate, bestie, classmate, roommate]
        ko: [친구, 절친, 베프, 동창, 동기, 지인, 룸메, 선배, 후배]
      Family:
        en: [family, families, parent, mom, mum, mother, dad, father, kid, child, children, son, daughter, baby, sister, brother, sibling, grandparent, grandma, grandpa, grandmother, grandfather, cousin, relative, in-laws]
        ko: [가족, 식구, 부모님, 부모, 엄마, 아빠, 어머니, 아버지, 아이들, 아이랑, 아이와, 아이하고, 애들, 아기, 아들, 딸, 동생, 여동생, 남동생, 언니, 누나, 오빠, 형, 자매, 형제, 할머니, 할아버지, 친척, 사촌, 효도]
      Partner:
        en: [partner, girlfriend, boyfriend, girl friend, boy friend, wife, husband, spouse, fiance, fiancee, fiancé, fiancée, as a couple, couples trip, honeymoon, significant other]
        ko: [연인, 애인, 여자 친구, 남자 친구, 여친, 남친, 아내, 와이프, 남편, 신랑, 배우자, 부부, 커플, 신혼]
      Solo:
        en: [solo, alone, by myself, myself, on my own, just me, only me, nobody, no one]
        ko: [혼자, 나 홀로, 홀로, 혼행, 솔로]
      Colleague:
        en: [colleagues, coworker, co-worker, workmate, my team, my boss]
        ko: [동료, 직장 동료, 회사 사람, 팀원, 상사]
  hasPriority:
    type: choice
    label: {en: priority, ko: 여행 우선순위}
    ask: {en: "What is your priority: food, sightseeing, rest, shopping or something else?", ko: "여행 우선순위는 무엇인가요? 맛집, 관광, 휴양, 쇼핑처럼 말씀해 주세요."}
    words: [focus, 우선 순위, 테마]
    choices:
      Gastronomy:
        en: [food, foodie, eat, eating, restaurant, dining, cuisine, culinary, gourmet, cafe]
        ko: [맛집, 음식, 먹방, 먹거리, 먹는, 먹으러, 먹을 거, 미식, 식도락, 맛있는, 요리, 카페]
      Sightseeing:
        en: [sightseeing, sight seeing, sightsee, sights, landmark, attraction, touring, exploring]
        ko: [관광, 구경, 명소, 볼거리, 랜드마크, 투어]
      Relaxation:
        en: [relaxation, relax, relaxing, rest, resting, unwind, chill, chilling, beach, spa, resort, take it easy, hot spring]
        ko: [휴양, 휴식, 힐링, 쉬고, 쉬는, 쉬러, 쉬려, 쉬기, 호캉스, 온천, 해변, 리조트]
      Shopping:
        en: [shopping, shop, mall, outlet, souvenir]
        ko: [쇼핑, 면세점, 아울렛, 기념품]
      Nature:
        en: [nature, scenery, outdoors, hiking, hike, trekking, camping, wildlife]
        ko: [자연, 풍경, 경치, 등산, 하이킹, 트레킹, 캠핑]
      Activity:
        en: [activities, adventure, sport, surfing, diving, snorkeling, skiing, theme park]
        ko: [액티비티, 체험, 레저, 서핑, 다이빙, 스노클링, 스키, 놀이공원, 테마파크]
      Culture:
        en: [culture, cultural, history, museum, art, gallery, galleries, architecture, temple]
        ko: [문화, 역사, 박물관, 미술관, 유적, 전시, 공연, 예술]
      Nightlife:
        en: [nightlife, night life, clubbing, partying, bars]
        ko: [밤 문화, 나이트라이프, 클럽, 술집]
  hasDuration:
    type: duration
    label: {en: duration, ko: 여행 기간}
    ask: {en: "What is the duration of your trip?", ko: "여행 기간은 얼마나 되나요?"}
    words: [length, how long, 일수]
    example: {en: 4 days, ko: 3박 4일}
  hasBudget:
    type: money
    min: 0
    label: {en: budget, ko: 예산 범위}
    ask: {en: "What is your budget?", ko: "예산 범위는 어느 정도인가요?"}
    words: [spend, cost, money, price, 경비, 비용, 돈]
    example: {en: "$1,500 per person", ko: 인당 100만원}
  hasTripKind:
    type: choice
    required: false
    label: {en: trip kind, ko: 여행 종류}
    ask: {en: "Is the trip international or domestic?", ko: "해외여행인가요, 국내여행인가요?"}
    choices:
      international:
        en: [international, internationally, abroad, overseas, foreign, out of the country]
        ko: [해외, 국외, 외국]
      domestic:
        en: [domestic, domestically, within the country, in the country, staycation]
        ko: [국내]
  hasPassport:
    type: bool
    required: false
    label: {en: passport, ko: 여권 여부}
    ask: {en: "Do you have a valid passport?", ko: "여권 여부도 확인할게요. 유효한 여권이 있으신가요?"}
