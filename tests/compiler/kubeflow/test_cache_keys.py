"""Kubeflow's cache key holds a task's inputs, and neither its variables nor its secrets' names."""

import yaml
from kfp import dsl, kubernetes

from headrace.compiler.targets import compile_text, for_target
from tests.local.steps import echo


@dsl.pipeline
def regions(secret: str = "login"):
    for region in ("eu", "us", "us"):
        echo().set_env_variable("REGION", region)
    echo()
    echo().set_env_variable("REGION", "eu").set_caching_options(False)
    kubernetes.use_secret_as_env(echo(), secret, {"key": "KEY"})


def inputs_of(text=None, **settings):
    text = for_target(text or compile_text(regions), "it", "kubeflow", **settings)
    tasks = next(yaml.safe_load_all(text))["root"]["dag"]["tasks"]
    return [task.get("inputs", {}).get("parameters", {}) for task in tasks.values()]


def test_tasks_have_the_same_inputs_only_if_they_have_the_same_variables():
    eu, us, us_again, plain, uncached, with_secret = inputs_of()
    assert eu != us == us_again
    assert plain == uncached == {}
    assert {"componentInputParameter": "secret"} in with_secret.values()


def test_each_flag_changes_the_key_and_adjusting_twice_does_not():
    flags = [{}, {"env": ["A=1"]}, {"env": ["A=2"]}, {"secrets": ["A=a:k"]}, {"secrets": ["A=b:k"]}]
    flags += [{"secret_files": ["a:/s"]}, {"secret_files": ["b:/s"]}]
    assert len({str(inputs_of(**one)[0]) for one in flags}) == len(flags)
    assert inputs_of(for_target(compile_text(regions), "it", "kubeflow")) == inputs_of()
