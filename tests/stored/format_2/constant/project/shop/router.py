PROMPT = """You route tickets for {shop}.
Answer as {{"intent": "..."}}.
"""
