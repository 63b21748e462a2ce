"""An invented service in the Schema-Guided Dialogue format."""


def slot(name, description, *values):
    return {
        "name": name,
        "description": description,
        "is_categorical": bool(values),
        "possible_values": list(values),
    }


def kennels():
    return {
        "service_name": "Kennels_1",
        "description": "Boarding for dogs",
        "slots": [
            slot("city", "City where the kennel is"),
            slot("kennel_name", "Name of the kennel"),
            slot("start_date", "First day of boarding"),
            slot("pen", "Size of the pen", "Snug", "Roomy"),
            slot("grooming", "Whether the dog is groomed", "True", "False"),
            slot("fee", "Fee for a day"),
        ],
        "intents": [
            {
                "name": "FindKennel",
                "description": "Find a kennel",
                "is_transactional": False,
                "required_slots": ["city"],
                "optional_slots": {"pen": "dontcare"},
                "result_slots": [],
            },
            {
                "name": "BookKennel",
                "description": "Book a pen at a kennel",
                "is_transactional": False,
                "required_slots": ["kennel_name", "start_date"],
                "optional_slots": {"grooming": "False"},
                "result_slots": [],
            },
        ],
    }
