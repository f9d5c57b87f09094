"""An OpenAI-style server on loopback. Prints its port. The path /200/... answers after 200 ms."""

import asyncio
import json
import re

REPLY = {
    "intent": "negation_check",
    "confidence": 0.9,
    "query_type": "simple",
    "rewritten_query": "plans without phone",
}
CHOICE = {"message": {"role": "assistant", "content": json.dumps(REPLY)}, "finish_reason": "stop"}
BODY = json.dumps({"choices": [CHOICE], "usage": {"prompt_tokens": 120, "completion_tokens": 30}}).encode()
RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


async def serve(reader, writer):
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: *(\d+)", head, re.IGNORECASE)[1]))
            if delay := int(head.split(b"/")[1]):
                await asyncio.sleep(delay / 1000)
            writer.write(RESPONSE)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=256)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
