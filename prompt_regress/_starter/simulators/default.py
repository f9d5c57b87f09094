"""Stands in for a model. Make it react to what the prompt says, as the model would."""

CLUES = {
    "billing": ["charge", "invoice", "refund"],
    "technical": ["error", "crash"],
}


def simulate(request):
    for intent, clues in CLUES.items():
        is_taught = f"use {intent}" in request.system.lower()
        if is_taught and any(clue in request.query.lower() for clue in clues):
            return {"intent": intent}
    return {"intent": "other"}
