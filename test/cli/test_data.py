HEADER = "b1,b2,b3,action,reward,next_b1,next_b2,next_b3\n"


def test_data_that_cannot_teach_is_described_and_refused(cli, tmp_path):
    file = tmp_path / "dull.csv"
    file.write_text(HEADER + "0,0,0,left,0,0,0,0\n" * 12)
    info = cli.json("data", "info", file)
    assert (info["transitions"], info["actions"]["left"]) == (12, {"count": 12, "rewarded": 0})
    assert "it cannot teach the action slow_left, which was never tried" in info["warnings"]
    assert "no reward" in cli.refusal("learn", "--dataset", file, "--out", tmp_path / "run")


def test_recordings_with_other_stripe_counts_do_not_mix(cli, tmp_path):
    (tmp_path / "3.csv").write_text(HEADER + "0,0,0,left,1,0,0,0\n")
    (tmp_path / "1.csv").write_text("b1,action,reward,next_b1\n0,left,0,1\n")
    files = (tmp_path / "3.csv", tmp_path / "1.csv")
    assert "stripe counts" in cli.refusal("learn", "--dataset", *files, "--out", tmp_path / "run")


def test_recording_to_csv_goes_on_and_converts_to_a_sample(cli, tmp_path):
    file = tmp_path / "r.csv"
    cli.json("record", "--steps", 30, "--out", file)
    before = file.read_text()
    cli.json("record", "--steps", 50, "--out", file, "--resume")
    assert file.read_text().startswith(before)
    assert cli.json("data", "info", file)["transitions"] == 50
    cli.json("data", "convert", file, tmp_path / "s.db", "--sample", 20)
    assert cli.json("data", "info", tmp_path / "s.db")["transitions"] == 20
