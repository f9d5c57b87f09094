"""Answers a question from the help articles that share the most words with it."""

import datetime
import re
from pathlib import Path

import jinja2

from helpdesk.llm import chat

HERE = Path(__file__).parent


def words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def search(query):
    articles = (HERE / "articles.txt").read_text(encoding="utf-8").splitlines()
    return sorted(articles, key=lambda article: -len(words(article) & words(query)))[:2]


def answer(query):
    template = jinja2.Template((HERE / "answer.j2").read_text(encoding="utf-8"), trim_blocks=True)
    system = template.render(articles=search(query), today=datetime.date.today())
    messages = [{"role": "system", "content": system}, {"role": "user", "content": query}]
    return chat("smollm2-360m", messages)["content"]
