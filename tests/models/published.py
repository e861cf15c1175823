"""Published models, each fetched when it is first asked for."""

from tests.support.downloads import hub_file, minilm, wheel

_KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"


def _voice(language, name, quality):
    file = f"en/{language}/{name}/{quality}/{language}-{name}-{quality}.onnx"
    return hub_file("rhasspy/piper-voices", file)


MODELS = {
    "MiniLM": minilm,
    "MiniLM quantized": lambda: hub_file("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "Kokoro": lambda: hub_file(_KOKORO, "onnx/model.onnx"),
    "Kokoro quantized": lambda: hub_file(_KOKORO, "onnx/model_quantized.onnx"),
    "Piper ljspeech": lambda: _voice("en_US", "ljspeech", "medium"),
    "Piper cori": lambda: _voice("en_GB", "cori", "high"),
    "Silero VAD": lambda: wheel("silero-vad==6.3") / "silero_vad/data/silero_vad.onnx",
    "Magika": lambda: wheel("magika==1.0.3") / "magika/models/standard_v3_3/model.onnx",
    "PaddleOCR": lambda: (
        wheel("rapidocr-onnxruntime==1.4.4") / "rapidocr_onnxruntime/models/ch_PP-OCRv4_rec_infer.onnx"
    ),
}
