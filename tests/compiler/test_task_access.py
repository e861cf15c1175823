import pytest
import yaml
from kfp import dsl, kubernetes

from headrace.compiler.submit.request import Where, prepare
from headrace.compiler.targets import compile_text, for_target
from headrace.errors import InputError
from tests.compiler.typed_steps import take


@dsl.component(base_image="python:3.12")
def stock(): ...


@dsl.pipeline
def plain():
    take().set_env_variable("OWN", "mine")
    stock()


TEXT = compile_text(plain)


def documents(text=TEXT, target="kubeflow", **settings):
    return list(yaml.safe_load_all(for_target(text, "it", target, **settings)))


def test_secrets_and_volumes_are_attached_as_kfp_kubernetes_attaches_them():
    @dsl.pipeline
    def theirs():
        task = take()
        kubernetes.use_secret_as_env(task, "redis", {"password": "KEY"})
        kubernetes.use_secret_as_volume(task, "gcs-key", "/secrets/gcs")
        kubernetes.mount_pvc(task, "datasets", "/data")

    settings = {
        "secrets": ["KEY=redis:password"],
        "secret_files": ["gcs-key:/secrets/gcs"],
        "volumes": ["datasets:/data"],
    }
    ours = for_target(TEXT, "it", "kubeflow", **settings)
    assert documents(ours)[1] == documents(compile_text(theirs))[1]
    assert for_target(ours, "it", "kubeflow", **settings) == ours, "compile and submit may both be given them"
    with pytest.raises(InputError, match="Vertex AI cannot load"):
        documents(ours, "vertex")
    (settings,) = documents(ours)[1]["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values()
    assert set(settings["secretAsEnv"][0]) == {"secretName", "secretNameParameter", "keyToEnv"}, (
        "all of 2.14's"
    )


@pytest.mark.parametrize("target", ["kubeflow", "vertex", None])
def test_variables_reach_our_tasks_and_leave_a_tasks_own_alone(target, caplog):
    (spec,) = documents(target=target, env=["URL=http://store:9000/?a=b", "EMPTY=", "OWN=other"])
    executors = spec["deploymentSpec"]["executors"]
    variables = {one["name"]: one["value"] for one in executors["exec-take"]["container"]["env"]}
    assert variables == {"OWN": "mine", "URL": "http://store:9000/?a=b", "EMPTY": ""}
    assert "env" not in executors["exec-stock"]["container"]
    assert caplog.messages == ["take already sets OWN, so --env does not change it there."]


def test_a_variable_that_looks_secret_is_warned_of(caplog):
    documents(env=["AWS_SECRET_ACCESS_KEY=hunter2", "TOKENIZERS_PARALLELISM=false"])
    (warning,) = caplog.messages
    assert "use --secret" in warning
    assert "hunter2" not in warning


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": ["hunter2"]}, "--env takes NAME=VALUE"),
        ({"env": ["URL=redis://:hunter2@host"]}, "holds a password"),
        ({"env": ["A=1"], "secrets": ["A=b:c"]}, "the variable A is given twice"),
        ({"secrets": ["KEY=hunter2"]}, "--secret takes VARIABLE=SECRET:KEY"),
        ({"volumes": ["data:relative"]}, "the path is absolute"),
        ({"volumes": ["data:/"]}, "--volume takes"),
        ({"secret_files": ["tls.example.org:/tls"]}, "letters, digits and dashes"),
        ({"volumes": ["a:/data/"], "secret_files": ["b:/data"]}, "the mount path /data is given twice"),
        ({"volumes": ["a:/one", "a:/two"]}, "the secret or claim a is given twice"),
        ({"volumes": ["a:/gcs"]}, "launcher uses /gcs"),
        ({"target": "vertex", "secrets": ["A=b:c"]}, "pass --target kubeflow"),
        ({"target": None, "volumes": ["a:/data"]}, "pass --target kubeflow"),
    ],
)
def test_what_kubernetes_would_refuse_is_refused_first(settings, message):
    with pytest.raises(InputError, match=message) as raised:
        documents(**settings)
    assert "hunter2" not in str(raised.value)


@dsl.component(base_image="python:3.12")
def shell(command: str = "", options: dict = {}):  # noqa: B006
    """Prose and code may show a URL such as redis://:password@host."""


@pytest.mark.parametrize("name", ["command", "description"])
def test_a_password_is_refused_under_any_name(name):
    @dsl.pipeline
    def constant():
        shell(command="redis://:hunter2@host")

    @dsl.pipeline
    def default(options: dict = {name: "redis://:hunter2@host"}):  # noqa: B006
        shell(options=options)

    for pipeline in (constant, default):
        with pytest.raises(InputError, match="holds a password"):
            documents(compile_text(pipeline))
    text = for_target(compile_text(shell), "it", "kubeflow")
    with pytest.raises(InputError, match="holds a password"):
        prepare(
            text, "it", Where("kubeflow", "http://127.0.0.1:1"), {"options": {name: "redis://:pw@host"}}, None
        )


def test_an_image_that_comes_too_late_is_warned_of(caplog):
    built = for_target(TEXT, "it", "kubeflow", image="old")
    documents(built, image="old")
    assert "--image" not in caplog.text
    documents(built, image="new")
    assert "--image changes nothing" in caplog.text
