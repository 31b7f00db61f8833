"""Speech and images: tiny random models for conformance, and whisper-tiny on synthesised speech."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import transformers as hf
from PIL import Image

import grammarc
import grammarc_runtime as rt
from examples.speech import run as speech
from grammarc_runtime.backends.media_files import read_audio, read_image
from tests.cli.harness import cli
from tests.runtime.backends.families import MAX_LENGTH, SPEC, letters, randomised, small_config
from tests.runtime.small_models import pretrained

WHISPER, RATE = "openai/whisper-tiny", 16_000


def tone(hertz, seconds, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype(np.float32)


def tiny_whisper():
    sizes = {"max_source_positions": 50, "max_target_positions": 16, "begin_suppress_tokens": None}
    net = randomised(lambda: hf.WhisperForConditionalGeneration(small_config("whisper", **sizes)))
    settings = {"suppress_tokens": list(range(4, 8)), "begin_suppress_tokens": list(range(9, 17))}
    settings |= {"lang_to_id": {"<|en|>": 30, "<|de|>": 31}, "task_to_id": {"transcribe": 3}, "task": "transcribe"}
    net.generation_config = hf.GenerationConfig(decoder_start_token_id=0, pad_token_id=1, eos_token_id=2, **settings)
    return net, hf.WhisperFeatureExtractor(chunk_length=1)


def tiny_speech_to_text():
    config = small_config("speech_to_text", conv_channels=8, max_source_positions=64, max_target_positions=16)
    return randomised(lambda: hf.Speech2TextForConditionalGeneration(config)), hf.Speech2TextFeatureExtractor()


def tiny_trocr():
    sides = small_config("vit", image_size=16, patch_size=8), small_config("trocr")
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(*sides)
    return randomised(lambda: hf.VisionEncoderDecoderModel(config)), hf.ViTImageProcessorPil(size=16)


def own_text(net, words, features, count, **options):
    tokens = net.generate(**features, max_new_tokens=count, **options)[0]
    return words.decode(tokens, skip_special_tokens=True).removeprefix(" ")


@pytest.mark.filterwarnings("ignore:.* is decoded slowly")
@pytest.mark.parametrize("build", [tiny_whisper, tiny_speech_to_text])
def test_a_model_of_speech_conforms(build):
    (net, extractor), noise = build(), np.random.default_rng(0)
    clips = [clip + noise.normal(0, 0.05, len(clip)).astype(np.float32) for clip in (tone(200, 0.4), tone(3000, 0.9))]
    features = [extractor(clip, sampling_rate=RATE, return_tensors="pt") for clip in clips]
    expected = [own_text(net, letters(), one, MAX_LENGTH) for one in features]
    records = [{"audio": clip, "sampling_rate": RATE} for clip in clips]
    model = rt.from_transformers(net, letters(), preprocessor=extractor)
    assert rt.check_conformance(model, SPEC, records, expected=expected, max_length=MAX_LENGTH) == []


@pytest.mark.filterwarnings("error:.* is decoded slowly")
def test_a_model_of_images_conforms(tmp_path):
    (net, processor), images = tiny_trocr(), [Image.new("RGB", (40, 20), "red"), Image.new("RGB", (9, 9), "blue")]
    expected = [own_text(net, letters(), processor(image, return_tensors="pt"), MAX_LENGTH) for image in images]
    images[0].save(tmp_path / "red.png")
    records = [{"image": tmp_path / "red.png"}, {"image": images[1]}]
    model = rt.from_transformers(net, letters(), preprocessor=processor)
    assert rt.check_conformance(model, SPEC, records, expected=expected, max_length=MAX_LENGTH) == []
    [nudged] = rt.enforce(model, SPEC, records[:1], "nudge", max_length=MAX_LENGTH)
    assert nudged.valid and nudged.method == "nudge"
    [nudged] = rt.enforce(model, SPEC, records[:1], "nudge", weights="encoder", max_steps=5, max_length=MAX_LENGTH)
    assert len({step.output for step in nudged.trace}) > 1


def test_a_processor_is_enough_and_a_tokenizer_is_not():
    net, part = tiny_trocr()
    assert rt.from_transformers(net, hf.TrOCRProcessor(part, letters())).input_field == "image"
    with pytest.raises(grammarc.InputError, match="pass its processor"):
        rt.from_transformers(net, letters())


@pytest.mark.parametrize(("field", "build"), [("audio", tiny_whisper), ("image", tiny_trocr)])
def test_a_bad_file_fails_its_record_only(tmp_path, field, build):
    net, part = build()
    soundfile.write(tmp_path / "audio", tone(200, 0.5), RATE, format="WAV")
    Image.effect_noise((64, 64), 50).save(tmp_path / "image", format="PNG")
    (tmp_path / "text.raw").write_text("not that")
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes((tmp_path / field).read_bytes()[:30])
    bad = ["missing", "text.raw", "empty", "cut", ".", "nul\0"]
    records = [{field: f"{tmp_path}/{name}"} for name in [*bad, field]] + [{field: {"a": 1}}, {"input": "a"}]
    *failed, served, odd, absent = rt.enforce(
        rt.from_transformers(net, letters(), preprocessor=part), SPEC, records, "mask", errors="return", max_length=4
    )
    assert served.valid
    for name, error in zip(bad, failed, strict=True):
        assert isinstance(error, grammarc.InputError) and repr(f"{tmp_path}/{name}") in str(error)
    assert isinstance(odd, grammarc.InputError) and f"reads the field {field!r}" in str(absent)


@pytest.mark.parametrize(("field", "build"), [("audio", tiny_whisper), ("image", tiny_trocr)])
def test_the_command_reads_a_column_of_paths(tmp_path, monkeypatch, field, build):
    monkeypatch.chdir(tmp_path)
    for part in (*build(), letters()):
        part.save_pretrained("model")
    soundfile.write("my audio", tone(200, 0.5), RATE, format="WAV")
    Image.new("L", (8, 8)).save("my image", format="PNG")
    Path("spec.cfg").write_text('%output chars\nS -> "yes" | "no"')
    Path("data.csv").write_text(f"id,{field}\n1,lost\n2,my {field}\n")
    outcome = cli("run", "spec.cfg", "data.csv", "--model", "model", "--max-length", "4", "--max-steps", "2")
    lost, served = map(json.loads, outcome.out.splitlines())
    assert f"there is no {field} file 'lost'" in lost["error"]
    assert served["output"] in ("yes", "no")


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [("a.wav", 44_100, {"subtype": "PCM_24"}), ("a.flac", 8_000, {}), ("a.ogg", 48_000, {}), ("a.wav", RATE, {})],
)
def test_any_rate_and_two_channels_give_the_same_sound(tmp_path, name, rate, options):
    left = tone(200, 0.5, rate)
    soundfile.write(tmp_path / name, np.stack([1.5 * left, 0.5 * left], axis=1), rate, **options)
    whole = (left * 32767).astype(np.int16)
    given = [str(tmp_path / name), {"array": left, "sampling_rate": rate}, whole, torch.from_numpy(left)[None]]
    for audio in given:
        samples = read_audio({"audio": audio, "sampling_rate": rate}, RATE, 30)
        assert np.abs(samples - tone(200, 0.5)).mean() < 0.01


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"audio": [0.1, 0.2]}, "need a 'sampling_rate'"),
        ({"audio": [], "sampling_rate": RATE}, "some samples"),
        ({"audio": [float("nan")], "sampling_rate": RATE}, "all finite"),
        ({"audio": np.zeros(3010), "sampling_rate": 100}, "lasts 30.1 s, and the model hears at most 30 s"),
    ],
)
def test_bad_samples_are_named(record, message):
    with pytest.raises(grammarc.InputError, match=message):
        read_audio(record, RATE, 30)


def test_an_image_is_read_as_a_viewer_shows_it(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (4, 2), "grey").save(tmp_path / "turned.jpg", exif=turned)
    Image.new("RGBA", (2, 2), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    assert read_image({"image": tmp_path / "turned.jpg"}).size == (2, 4)
    assert read_image({"image": tmp_path / "clear.png"}).getpixel((0, 0)) == (255, 255, 255)
    assert read_image({"image": tmp_path / "deep.png"}).getpixel((0, 0)) == (128, 128, 128)
    with pytest.raises(grammarc.InputError, match="uint8"):
        read_image({"image": np.full((2, 2), 0.5)})


@pytest.fixture
def spoken(tmp_path):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    subprocess.run(["espeak-ng", "-s", "130", "-w", tmp_path / "clip.wav", "Open the kitchen window."], check=True)
    return tmp_path / "clip.wav"


def test_whisper_hears_as_generate_does_and_is_nudged(spoken):
    model, processor = pretrained(WHISPER), hf.AutoProcessor.from_pretrained(WHISPER)
    features = processor(read_audio({"audio": spoken}, RATE, 30), sampling_rate=RATE, return_tensors="pt")
    encoded = {"encoder_outputs": model.module.get_encoder()(features["input_features"])}
    records = [{"audio": spoken}, {"audio": spoken, "language": "German"}, {"audio": spoken, "language": "Elvish"}]
    spec = grammarc.from_regex("(open|close) the (door|kitchen window)")
    detected, german, unknown = rt.enforce(model, spec, records, "none", errors="return", max_length=8)
    assert detected.output == own_text(model.module, processor, encoded, 8)
    assert german.output == own_text(model.module, processor, encoded, 8, language="de")
    assert "no language 'Elvish'" in str(unknown)
    [nudged] = rt.enforce(model, spec, records[:1], "nudge", max_length=8)
    assert nudged.steps and nudged.output == "open the kitchen window"


def test_the_example_reports_each_method(spoken, capsys):
    speech.main(["--clips", "1", "--method", "mask", "--folder", str(spoken.parent)])
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["mask", "1"]
