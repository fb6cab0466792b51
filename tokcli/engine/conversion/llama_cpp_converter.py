"""How llama.cpp's convert_hf_to_gguf.py chooses a pre-tokenizer.

It never reads the tokenizer's split. It encodes a probe text, hashes the IDs, and looks the hash up
among those of published models. So it stops at any new vocabulary, and at an extension that changes
one of the probe's IDs. The downstream suite holds the probe and the hashes to the converter's own.
"""

from __future__ import annotations

from hashlib import sha256

from tokcli.engine.conversion.verify import try_encode
from tokcli.engine.runtime.base import BaseTokenizer

PROBE = (
    "\n \n\n \n\n\n \t \t\t \t\n  \n   \n    \n     \n\U0001f680 (normal) \U0001f636\u200d"
    "\U0001f32b\ufe0f (multiple emojis concatenated) \u2705 \U0001f999\U0001f999 3 33 333 3333 33"
    "333 333333 3333333 33333333 3.3 3..3 3...3 \u1780\u17b6\u1793\u17cb\u178f\u17c2\u1796\u17b7"
    "\u179f\u17c1\u179f\u17a2\u17b6\u1785\U0001f601 ?\u6211\u60f3\u5728apple\u5de5\u4f5c1314151"
    "\u5929\uff5e ------======= \u043d\u0435\u0449\u043e \u043d\u0430 \u0411\u044a\u043b\u0433"
    "\u0430\u0440\u0441\u043a\u0438 ''''''```````\"\"\"\"......!!!!!!?????? I've been 'told he's "
    "there, 'RE you sure? 'M not sure I'll make it, 'D you like some tea? We'Ve a'lL"
)
HASH_DIGITS = 8
_HASHES = """
b0a6b1c0=a.x-4.0 49fc0303=afmoe 96a5f08b=bailingmoe 9b1be57e=bailingmoe2 8e622958=bert-bge-large
3c30d3ad=bloom 60824e3c=chameleon b6e8e151=chatglm-bpe 81d72c73=chatglm-bpe 7b3e7548=codeshell
52df12b4=cohere2moe 9c2227e4=command-r a8594e3e=dbrx 347715f5=deepseek-coder 049ecf76=deepseek-llm
b3f499bb=deepseek-r1-qwen 877081d1=deepseek-v3 32d85c31=domyn-edge 6e4d72c6=domyn-small
4e2b24cc=exaone 6c81ce32=exaone-moe 2085e163=exaone4 862f8277=f2llmv2 8aeee386=falcon
a6b57017=falcon-h1 60476e12=falcon-h1 3eda48b4=falcon-h1 48f8e02c=falcon-h1 9d032fcb=falcon3
d5420e60=flint 846deafc=gemma4 ad851be1=gigachat a1336059=glm4 9ca2dd61=glm4 cdf5f353=glm4
0fe1cf6e=gpt-2 df1bc34a=gpt-2 3ce83efd=gpt-2 f5c965e4=gpt-4o ccc2ef01=gpt-4o bc01ce58=gpt3-finnish
53e32597=granite-docling 789696f5=granite-embed-multi-311m f2410721=granite-embed-multi-97m
66b8d4e1=grok-2 7e57df22=hunyuan bba3b336=hunyuan-dense e6ddf9c6=hy_v4 5635e1c8=inkling2
b53802fb=jais bc5108ee=jais-2 c7699093=jina-v1-en 7967bfa4=jina-v2-code b3d1dd86=jina-v2-de
27949a24=jina-v2-de 0876d13b=jina-v2-en 171aeeed=jina-v2-es a023e9fd=jina-v5-nano
b4b8ca1f=joyai-llm 1f9825a3=k2-horizon a9af07a8=k2-horizon e4d54df1=kanana2 81212dc7=kimi-k2
4a2e2aba=kormo 972da7b5=laguna 9e454714=lfm2 169bf029=lfm2 0ef9807a=llama-bpe d353350c=llama4
d4c8f286=megrez a1e163ec=mellum 9dcf830e=mellum2 f6791d19=midm-2.0 1431a23e=minerva-7b
36f3066e=minicpm5 f4f37b6c=minimax-m2 4b05e02d=mmbert a0b64b43=modern-bert b6dc8df9=olmo
fcace8b9=phi-2 0e9433cb=pixtral c7ea5862=poro-chat d4540891=qwen2 6e040dfe=qwen2 e636dc30=qwen2
1444df51=qwen35 d30d75d9=qwen35 6221ad28=refact 8b5a93ed=roberta-bpe 62f6fb0a=sarvam-moe
d5f1dd6f=seed-coder c136ed14=smaug-bpe 85505942=smollm 16389f0a=solar-open 0a766d03=spark2_5
35d91631=starcoder 7dec8608=superbpe f728162c=talkie 63b97e42=tekken d772b220=tiny_aya
1994ffd0=trillion 65366022=ufakzeka 7fc505bd=viking 9d70134b=youtu
"""
NAMES = {entry[:HASH_DIGITS]: entry[HASH_DIGITS + 1 :] for entry in _HASHES.split()}


def recognised_as(tokenizer: BaseTokenizer) -> str | None:
    """The pre-tokenizer that the converter takes this tokenizer to have."""
    probe_ids = try_encode(tokenizer, PROBE.encode()) or []
    ids = [*tokenizer.prefix_ids, *probe_ids, *tokenizer.suffix_ids]
    return NAMES.get(sha256(str(ids).encode()).hexdigest()[:HASH_DIGITS])
