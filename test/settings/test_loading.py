from pathlib import Path

import pytest

from khepera_devrl.development.goal import goals_of
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.maze import MazeSettings

CONFIG = Path(__file__).parents[2] / "config"


def load(tmp_path, text, **overrides):
    path = tmp_path / "settings.yaml"
    path.write_bytes(text.encode())
    return load_settings([path], overrides)


def test_the_reference_file_holds_the_defaults():
    assert load_settings([CONFIG / "reference.yaml"]) == Settings()


@pytest.mark.parametrize("path", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_files_describe_tasks_that_can_be_learned(path):
    assert goals_of(load_settings([path]))


def test_written_settings_read_back_the_same(tmp_path):
    settings = load_settings([], {"learner.preset": "talk", "arena.level_noise": 1e-5})
    assert load(tmp_path, settings.to_yaml()) == settings


def test_a_ros_parameter_file_with_a_bom_and_crlf_reads_like_a_plain_one(tmp_path):
    text = (
        "\ufeff/**:\r\n  ros__parameters:\r\n    use_sim_time: true\r\n    sensor.fov_deg: 70\r\n"
    )
    assert load(tmp_path, text).sensor.fov_deg == 70


def test_overrides_win_over_files_and_files_over_the_preset(tmp_path):
    settings = load(tmp_path, "seed: 1\nlearner: {preset: talk, discount: 0.5}", seed=2)
    assert (settings.seed, settings.learner.discount, settings.learner.exploration) == (
        2,
        0.5,
        0.25,
    )


def test_a_dotted_name_changes_one_action_and_a_table_replaces_all(tmp_path):
    assert len(load(tmp_path, "actions.left.turn_deg: 25").actions) == 5
    assert list(load(tmp_path, "actions: {a: {}, b: {turn_deg: 5}}").actions) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learner: {discont: 0.5}", "'learner.discont'; did you mean 'learner.discount'"),
        ("steps: 40", "did you mean 'tasks.0.steps'"),
        ("learner: {discount: 1.5}", "'learner.discount'.*0.99"),
        ("sensor: {fov_deg: .nan}", "'sensor.fov_deg'.*finite"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("sensor: {stripes: [", "line 1"),
        ("", "empty"),
        ("seed: 2027-13-45", "not valid YAML"),
        ("growth: {at_step: yes}", "growth.at_step.*yes or no"),
        ("tasks.3.steps: 5", "tasks is a list of 1"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("tasks: [{actions: [jump]}]", "unknown action 'jump'"),
        ("sensor: {stripes: 5}", "3 reward weights for 5 blue stripes"),
        ("arena: {image_size: [0, 10]}", "arena.image_size"),
        ("a: &a [*a]", "aliases"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        goals_of(load(tmp_path, text))


@pytest.mark.parametrize("model", [Settings, MazeSettings])
def test_the_manual_describes_every_setting(model):
    manual = (CONFIG.parent / "docs" / "settings.md").read_text()
    schema = model.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for name, field in section["properties"].items():
            assert "$ref" in field or f"{name}` |" in manual
            assert "$ref" in field or field["description"] in manual


def test_a_list_entry_is_set_by_its_number_and_010_is_ten(tmp_path):
    assert load(tmp_path, "tasks.0.steps: 010").steps == 10
