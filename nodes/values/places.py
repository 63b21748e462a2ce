def place_name(english: str, language: str) -> str:
    return english
