"""An exercise in the built book, where no kernel runs."""

import json
from html import escape

from helpers.exercises.model import Judge, Number

RUN_LIVE = (
    '<a href="../chapters/intro.html#how-to-run-it">run this page as a notebook</a>'
)


def as_html(judge: Judge) -> str:
    """A form that questions.js judges if the answer is a number, or else where to go."""
    if not isinstance(judge, Number):
        return f'<p class="vg-run-live">To have your answer checked, {RUN_LIVE}.</p>'
    rule = json.dumps(vars(judge) | {"mistakes": list(judge.mistakes.items())})
    return (
        f'<form class="vg-answer" data-judge="{escape(rule)}">'
        '<label>Your answer <input autocomplete="off" size="10"></label>'
        '<button>Check</button><p class="vg-feedback" role="status"></p></form>'
    )
