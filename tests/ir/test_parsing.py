import json
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kfp import dsl
from kfp.compiler import pipeline_spec_builder

from headrace.errors import InputError
from headrace.ir import parameters
from headrace.ir.conditions import Condition
from headrace.ir.plan import Slot

VALUES = st.one_of(
    *(
        st.tuples(s, s)
        for s in (st.text(max_size=4), st.integers(-9, 9), st.floats(-1e30, 1e30), st.booleans())
    )
)


@given(VALUES, st.sampled_from(["eq", "ne", "lt", "le", "gt", "ge"]), st.booleans())
def test_what_kfp_compiles_means_what_python_means(pair, comparison, negate):
    value, constant = pair
    channel = dsl.pipeline_channel.PipelineParameterChannel("x", type(value).__name__)
    operation = getattr(operator, comparison)(channel, constant)
    operation.negate = negate
    condition = Condition(pipeline_spec_builder._binary_operations_to_cel_conjunctive([operation]))
    assert condition.holds({"pipelinechannel--x": value}) == (
        getattr(operator, comparison)(value, constant) != negate
    )


@given(
    st.lists(st.sampled_from(["(", ")", "!", "&&", "||", "==", "<", "1", "'a'", "true", "int", "x", '"\\']))
)
def test_any_text_is_a_verdict_or_an_input_error(tokens):
    try:
        outcome = Condition(" ".join(tokens)).holds({})
    except InputError as error:
        outcome = "condition" in str(error)
        assert outcome
    assert isinstance(outcome, bool)


@pytest.mark.parametrize("text", ["1 == '1'", "1 == true", "1", "!" * 500 + "true", "1 == 1 == 1"])
def test_a_senseless_condition_is_an_error_not_false(text):
    with pytest.raises(InputError):
        Condition(text).holds({})


def test_and_binds_tighter_than_or():
    assert Condition("true || false && false").holds({})


SLOTS = {
    "name": Slot("STRING"),
    "size": Slot("NUMBER_INTEGER", optional=True),
    "dry": Slot("BOOLEAN", optional=True),
    "items": Slot("LIST", optional=True),
    "key": Slot("STRING", optional=True, secret=True),
}


def test_every_problem_with_parameters_is_named():
    with pytest.raises(InputError) as raised:
        parameters.bind(SLOTS, {"nmae": "a", "size": "1.5", "items": "a,b", "key": "hunter2"})
    assert [line.split(",")[0][:52] for line in str(raised.value).splitlines()] == [
        "the pipeline has no parameter nmae. Did you mean nam",
        "size: expected int",
        "items: expected a JSON list",
        "key: expected a reference to a secret",
        "name is required: pass --param name=VALUE",
    ]
    assert "hunter2" not in str(raised.value)


YAML = "# run\nname: 007 😀\nsize: 10\ndry: no\nitems: [no, 1, '2', 2024-01-01, 1e-3, {a: true}]\nkey:\n"
MEANT = {
    "name": "007 😀",
    "size": 10,
    "dry": False,
    "items": ["no", 1, "2", "2024-01-01", 0.001, {"a": True}],
}


@pytest.mark.parametrize("text", [YAML, json.dumps(MEANT, indent="\t")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_parameter_file_reads_the_same_however_it_was_saved(tmp_path, text, encoding, line_end):
    (tmp_path / "run").write_text(text, encoding=encoding, newline=line_end)
    assert parameters.bind(SLOTS, parameters.read_file(str(tmp_path / "run"))) == MEANT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"name: a\nname: b\n", "line 2: a key is repeated"),
        (b'{"name": "a", "name": "b"}', "given twice"),
        (b"- a\n", "expected one mapping"),
        (b"", "expected one mapping"),
        (b"size: 1\nname: caf\xe9\n", "line 2: not UTF-8"),
    ],
)
def test_an_ambiguous_parameter_file_is_refused(tmp_path, data, message):
    (tmp_path / "run").write_bytes(data)
    with pytest.raises(InputError, match=message):
        parameters.read_file(str(tmp_path / "run"))


@pytest.mark.parametrize("text", ['{"name": 1.10, "size": 1e3}', "name: 1.10\nsize: 1000"])
def test_a_number_in_a_parameter_file_keeps_its_spelling_for_a_string(tmp_path, text):
    (tmp_path / "run").write_text(text)
    values = parameters.bind(SLOTS, parameters.read_file(str(tmp_path / "run")))
    assert values == {"name": "1.10", "size": 1000}
