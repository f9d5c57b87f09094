PROMPT = """You route tickets for {shop}.
Reply as {{"intent": "..."}}.
"""
