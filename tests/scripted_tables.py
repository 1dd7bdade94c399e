"""A scripted table translator for the `api` server, and helpers that build a table set without Snakemake."""

import json
import re

from api_server import build_completion

from lingauge.config.loading import check_config
from lingauge.jobs.plan_file import JobPlan, decode_payload
from lingauge.jobs.running import RunningJob
from lingauge.jobs.serialization import encode_json
from lingauge.tasks.tablesets.payloads import BUILD_TABLES, EXPORT_TABLE_SETS
from lingauge.tasks.tablesets.run import build_tables
from lingauge.tasks.tablesets.table import is_text
from lingauge.workflow.launch import Launcher
from lingauge.workflow.study import plan_study

CITIES = [["城市", "面积", "人口"], ["北京", "16,410.50", "2189"], ["上海", "6340", "-"]]
FRUIT = [["水果", "价格"], ["苹果", "3.50"], ["香蕉", ""]]
WORDS = {
    **{"城市": "City", "面积": "Area", "人口": "People", "北京": "Beijing", "上海": "Shanghai"},
    **{"水果": "Fruit", "价格": "Price", "苹果": "Apple", "香蕉": "Banana"},
}
_PHRASE_BY_STEP = {
    "teaching": "reason step by step",
    "writing": "These examples show the style",
    "carrying": "Translate the values",
    "cell correction": "Correct it, or repeat",
    "cell refinement": "Improve the translation of this cell",
    "table refinement": "Improve its translation",
    "back-translation": "into Chinese",
    "translation": "Translate this table",
}
_TASK_BY_PHRASE = {
    "arithmetic": "numerical",
    "cells answer": "cell",
    "statements": "verification",
    "comparison": "open",
}
ANSWERS = {"numerical": [2], "cell": [{"locate": "A2"}], "verification": "T", "open": "it is a list"}


def identify_step(prompt):
    return next((step for step, phrase in _PHRASE_BY_STEP.items() if phrase in prompt), "evaluation")


class ScriptedTranslator:
    """A mock model that translates Chinese tables with the dictionary `words`.

    `responses[step]` is a queue of overrides: responses, or functions of the valid response. With
    `repeats_response`, its first item is returned for every request.
    """

    def __init__(self, api, words=WORDS):
        self.words, self.responses, self.repeats_response = dict(words), {}, False
        self._api, api.answer = api, self

    def pop_requested_steps(self):
        return [identify_step(prompt) for _, prompt in self._api.pop_requests()]

    def __call__(self, prompt, body):
        step = identify_step(prompt)
        response = self._build_valid_response(step, prompt)
        if overrides := self.responses.get(step):
            override = overrides[0] if self.repeats_response else overrides.pop(0)
            response = override(response) if callable(override) else override
        if isinstance(response, tuple):
            return response
        return build_completion(
            response if isinstance(response, str) else json.dumps(response, ensure_ascii=False)
        )

    def _build_valid_response(self, step, prompt):
        last_line = prompt.rpartition("\n")[2]
        if step in ("translation", "table refinement", "back-translation"):
            reverse_words = {new: old for old, new in self.words.items()}
            words = {"translation": self.words, "back-translation": reverse_words}.get(step, {})
            return [
                [words.get(cell, cell) if is_text(cell) else cell for cell in row]
                for row in json.loads(last_line)
            ]
        if step.startswith("cell"):
            source = prompt.split("\n")[-2].partition(": ")[2]
            return self.words[source] if step == "cell correction" else last_line.partition(": ")[2]
        if step == "carrying":
            pattern = "|".join(map(re.escape, sorted(self.words, key=len, reverse=True)))
            texts = json.loads(last_line)
            return {
                key: "So: " + re.sub(pattern, lambda match: self.words[match[0]], text)
                for key, text in texts.items()
            }
        if step == "writing":
            task = next(task for phrase, task in _TASK_BY_PHRASE.items() if phrase in prompt)
            return [{"question": f"A question of the {task} kind?", "answer": ANSWERS[task]}]
        task_match = re.search(r"of the (\w+) kind", prompt)
        answer = ANSWERS[task_match[1]] if task_match else "unknown"
        answer = answer if isinstance(answer, str) else json.dumps(answer)
        return f"<think>I read the table.</think><answer>{answer}</answer>"


def write_tables(directory, **tables):
    directory.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        (directory / f"{name}.json").write_text(json.dumps(table, ensure_ascii=False), encoding="utf-8")


def build_table_set_config(api, **settings):
    defaults = {"tables": "tables", "source": "zho_Hans", "languages": ["en"], "model": "big", "per_task": 1}
    return {
        "models": {"big": api.build_model_config("big", evaluate=False, batch_size=1)},
        "tablesets": {"mine": defaults | settings},
    }


def run_stage(study, job, handler):
    """Call `handler` for `job` in this process, with its payload serialized as for a worker."""
    plan = Launcher(study, uses_conda=False, uses_cluster=False).build_plan(job, {})
    plan = JobPlan(**json.loads(encode_json(plan)))
    running_job = RunningJob(plan, decode_payload(plan))
    handler(running_job)
    return running_job


def build_table_sets(config):
    """Run the pending table jobs of `config` in the working directory, and return the study planned again."""
    study = plan_study(check_config(config), online=True)
    pending_jobs = [job for job in study.select_jobs(BUILD_TABLES) if job.is_pending]
    for job in pending_jobs:
        run_stage(study, job, build_tables)
    return plan_study(study.config, online=True) if pending_jobs else study


def read_table_states(study):
    [export] = study.select_jobs(EXPORT_TABLE_SETS)
    return export.payload.sets["mine"].dataset.read_table_states(study.store)
