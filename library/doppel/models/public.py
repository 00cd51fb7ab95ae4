"""Well-known embedders that a user might add. None has been measured with doppeld."""

from typing import NamedTuple


class PublicModel(NamedTuple):
    title: str
    file: str
    megabytes: int
    licence: str
    source: str


PUBLIC_MODELS = (
    PublicModel("AuraFace", "glintr100.onnx", 261, "Apache-2.0", "https://huggingface.co/fal/AuraFace-v1"),
    PublicModel(
        "InsightFace buffalo_l",
        "w600k_r50.onnx",
        174,
        "non-commercial research only",
        "https://github.com/deepinsight/insightface/tree/master/model_zoo",
    ),
    PublicModel(
        "InsightFace antelopev2",
        "glintr100.onnx",
        261,
        "non-commercial research only",
        "https://github.com/deepinsight/insightface/tree/master/model_zoo",
    ),
)
