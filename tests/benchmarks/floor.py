"""The least that any tool must do: 32 threads of http.client send the requests and parse the replies."""

import http.client
import json
import sys
import threading

port, path, *systems = sys.argv[1:]
with open("cases.json", encoding="utf-8") as file:
    work = iter([(system, case["query"]) for case in json.load(file) for system in systems])
replies = []


def worker():
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    for system, query in work:
        body = {"model": "m", "messages": [{"role": "system", "content": system}, {"role": "user", "content": query}]}
        connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        replies.append(json.loads(connection.getresponse().read())["choices"][0]["message"]["content"])


threads = [threading.Thread(target=worker) for _ in range(32)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
