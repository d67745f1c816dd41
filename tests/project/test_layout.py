"""The layout that docs/design.md describes."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = ["sim", "models", "study", "validation", "app", "tests"]
# Within models/, from the bottom up. Those of one rank may not include one another.
MODELS = [
    {"protocol"},
    {"formats"},
    {"settings"},
    {"contract"},
    {"reading"},
    {"brokers", "frameworks", "workload", "operations"},
    {"world"},
    {"catalog"},
    {"scenario"},
]
EVENT_LOOP = ("sim/", "models/", "study/simulation/")
MODEL_FOLDERS = ("models/brokers/", "models/frameworks/")
MODEL_NAMES = [path.name for folder in MODEL_FOLDERS for path in (ROOT / folder).iterdir() if path.is_dir()]
PRODUCTS = [*MODEL_NAMES, "kombu", "pika"]
ANALYSES = ("study/", "validation/", "app/")
# The importers and the lab speak to the real software.
ADAPTERS = ("validation/import/", "validation/lab/", "validation/recorded/", "app/python/acksim/lab/")
# Help on the importers' inputs, and the lessons.
TEXTS = (
    "app/cli/calibrate.cpp",
    "app/cli/import.cpp",
    "app/cli/validate.cpp",
    "app/python/acksim/measured.py",
    "app/web/lessons/",
)
STORED_KEY = '{"celery", '  # Of a story, in the JSON of `explain`.


def includes():
    for layer in LAYERS:
        for path in (ROOT / layer).rglob("*.[ch]pp"):
            if "node_modules" not in path.parts:
                for header in re.findall(r'^#\s*include ["<](.+?)[">]', path.read_text(), re.MULTILINE):
                    yield path.relative_to(ROOT).as_posix(), header


def model_rank(folder):
    return next(rank for rank, folders in enumerate(MODELS) if folder in folders)


def is_allowed(source, header):
    (layer, folder, *_), (its_layer, *its_rest) = source.split("/"), header.split("/")
    if its_layer == "..":
        return False
    if its_layer not in LAYERS:
        return not (source.startswith(EVENT_LOOP) and header.startswith(("Eigen/", "boost/graph/")))
    if header.startswith(MODEL_FOLDERS) and source.startswith(ANALYSES):
        return source.startswith(ADAPTERS)
    if layer != its_layer:
        return LAYERS.index(its_layer) < LAYERS.index(layer)
    if folder in ("brokers", "frameworks") and folder == its_rest[0]:
        return source.split("/")[2] == its_rest[1]
    if folder == its_rest[0]:
        return True
    if layer == "models":
        return model_rank(its_rest[0]) < model_rank(folder)
    return layer != "app"


def cycle_among(pairs):
    """A broker or a framework counts as one folder, with its subfolders."""
    graph = defaultdict(set)
    for pair in pairs:
        source, header = ("/".join(path.split("/")[:-1][:3]) for path in pair)
        if source != header:
            graph[source].add(header)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def knows_a_model(line, may_name=False):
    tests_kind = re.search(r"\bmodels\.(get|edit)<|kind->(key|name)\(\) [!=]=", line)
    named = re.search(rf"(?<![a-z])({'|'.join(PRODUCTS)})(?![a-z])", line.replace(STORED_KEY, "").lower())
    return bool(tests_kind or (named and not may_name))


def test_the_rule_tells_good_includes_from_bad():
    assert is_allowed("study/run/run.cpp", "models/settings/scenario.hpp")
    assert is_allowed("models/frameworks/celery/worker.hpp", "models/protocol/fact.hpp")
    assert not is_allowed("models/world/world.hpp", "study/metrics/metric.hpp")
    assert not is_allowed("models/frameworks/celery/worker.hpp", "models/brokers/rabbitmq/settings.hpp")
    assert not is_allowed("models/brokers/redis/broker.hpp", "models/brokers/rabbitmq/settings.hpp")
    assert not is_allowed("app/python/module.cpp", "app/cli/options.hpp")
    assert not is_allowed("study/check/changes.cpp", "models/frameworks/celery/settings.hpp")
    assert is_allowed("validation/import/draft.cpp", "models/frameworks/celery/settings.hpp")
    assert not is_allowed("sim/calendar.hpp", "Eigen/Dense")


def test_code_includes_only_from_below():
    found = list(includes())
    assert found
    assert [pair for pair in found if not is_allowed(*pair)] == []


def test_no_folders_include_each_other():
    assert cycle_among([("study/a/x.cpp", "study/b/y.hpp"), ("study/b/y.cpp", "study/a/x.hpp")])
    assert cycle_among(includes()) == []


def test_the_analyses_name_no_broker_and_no_framework():
    assert knows_a_model("if (is_celery(group))")
    assert knows_a_model("group.kind->key() == name", may_name=True)
    assert not knows_a_model("// Redistributes the messages.")
    lines = [
        (name, line)
        for folder in ANALYSES
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".cpp", ".hpp", ".py", ".pyi", ".ts", ".tsx") and "node_modules" not in path.parts
        if not (name := path.relative_to(ROOT).as_posix()).startswith(ADAPTERS)
        for line in path.read_text().splitlines()
    ]
    assert lines
    assert [
        (name, line) for name, line in lines if knows_a_model(line, may_name=name.startswith(tuple(TEXTS)))
    ] == []


def test_no_layer_below_the_python_package_imports_it():
    below = [path for layer in LAYERS[: LAYERS.index("app")] for path in (ROOT / layer).rglob("*.py")]
    assert below
    importing = re.compile(r"^\s*(from|import) acksim\b", re.MULTILINE)
    assert [path for path in below if importing.search(path.read_text())] == []


def test_nothing_relies_on_the_core_header_of_fmt():
    # In the newest fmt it no longer declares fmt::format, which a build on Debian would not show.
    assert [source for source, header in includes() if header == "fmt/core.h"] == []


def test_the_design_page_names_the_folders():
    table = "".join(re.findall(r"^\| `[a-z/]+/`[^|]*", (ROOT / "docs/design.md").read_text(), re.MULTILINE))
    named = set(re.findall(r"([a-z]+)/", table))
    models = {path.name for path in (ROOT / "models").iterdir() if path.is_dir()}
    assert named == {*LAYERS, *models, "scenarios", "notebooks", "docs"}
