from tuimon.sources.messages import ProbeAnswer
from tuimon.store.probe_answers import ProbeAnswers


def test_a_late_answer_about_a_deleted_file_is_not_given_for_its_successor():
    answers = ProbeAnswers(lambda request: None)
    answers.ask("a", "process", "run.jsonl", {"pid": 1})
    answers.forget("run.jsonl")
    answers.take(ProbeAnswer("process", "run.jsonl", False, True))
    assert answers.ask("a", "process", "run.jsonl", {"pid": 2}) is None
