def build(query, shop):
    system = f"You route tickets for {shop}. Be brief."
    messages = [{"role": "system", "content": system}, {"role": "user", "content": f"Ticket: {query}"}]
    return {"messages": messages, "temperature": 0}
