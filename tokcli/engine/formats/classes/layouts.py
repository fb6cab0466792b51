"""The tokens that some classes put into a vocabulary, or around a text, beyond a file's own."""

from __future__ import annotations

from collections.abc import Iterable

from tokcli.engine.formats.classes.recipe import Pieces
from tokcli.engine.formats.classes.settings import Settings, special_tokens
from tokcli.engine.formats.limits import MAX_ADDED_TOKENS
from tokcli.engine.spec import AddedToken

MBART_LANGUAGES = """
    ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV
    my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN
"""
MBART50_LANGUAGES = f"""{MBART_LANGUAGES}
    af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX
    sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI
"""
# The code of each of Whisper's languages, with the names that a config may give in its place.
_WHISPER_LANGUAGES = """
    af:afrikaans am:amharic ar:arabic as:assamese az:azerbaijani ba:bashkir be:belarusian
    bg:bulgarian bn:bengali bo:tibetan br:breton bs:bosnian ca:catalan:valencian cs:czech cy:welsh
    da:danish de:german el:greek en:english es:spanish:castilian et:estonian eu:basque fa:persian
    fi:finnish fo:faroese fr:french gl:galician gu:gujarati ha:hausa haw:hawaiian he:hebrew hi:hindi
    hr:croatian ht:haitian_creole:haitian hu:hungarian hy:armenian id:indonesian is:icelandic
    it:italian ja:japanese jw:javanese ka:georgian kk:kazakh km:khmer kn:kannada ko:korean la:latin
    lb:luxembourgish:letzeburgesch ln:lingala lo:lao lt:lithuanian lv:latvian mg:malagasy mi:maori
    mk:macedonian ml:malayalam mn:mongolian mr:marathi ms:malay mt:maltese my:myanmar:burmese
    ne:nepali nl:dutch:flemish nn:nynorsk no:norwegian oc:occitan pa:punjabi:panjabi pl:polish
    ps:pashto:pushto pt:portuguese ro:romanian:moldavian:moldovan ru:russian sa:sanskrit sd:sindhi
    si:sinhala:sinhalese sk:slovak sl:slovenian sn:shona so:somali sq:albanian sr:serbian
    su:sundanese sv:swedish sw:swahili ta:tamil te:telugu tg:tajik th:thai tk:turkmen tl:tagalog
    tr:turkish tt:tatar uk:ukrainian ur:urdu uz:uzbek vi:vietnamese yi:yiddish yo:yoruba
    yue:cantonese zh:chinese:mandarin
"""
_UNLIKELY = -100.0


def _pieces(texts: Iterable[str | None], score: float = 0.0) -> Pieces:
    return [(text, score) for text in texts if text]


def _named(settings: Settings, *roles: str) -> Pieces:
    return _pieces(settings.text(f"{role}_token") for role in roles)


def fairseq(pieces: Pieces, settings: Settings, languages: str = "") -> Pieces:
    """fairseq's four tokens replace SentencePiece's three, so every other ID grows by one."""
    first = _named(settings, "bos" if settings.text("bos_token") else "cls", "pad", "eos", "unk")
    return first + pieces[3:] + _pieces(languages.split()) + _named(settings, "mask")


def nllb(pieces: Pieces, settings: Settings) -> Pieces:
    first = dict(_named(settings, "bos", "pad", "eos", "unk"))
    return [*first.items(), *(piece for piece in pieces if piece[0] not in first)]


def camembert(pieces: Pieces, settings: Settings) -> Pieces:
    first = ["<s>NOTUSED", settings.text("pad_token"), "</s>NOTUSED", settings.text("unk_token")]
    return [*_pieces(first), ("<unk>NOTUSED", _UNLIKELY), *pieces[1:], *_named(settings, "mask")]


def _pegasus_fillers(settings: Settings) -> list[str]:
    return [f"<unk_{number}>" for number in range(2, settings.number("offset", MAX_ADDED_TOKENS))]


def pegasus(pieces: Pieces, settings: Settings) -> Pieces:
    """Two masks and 101 fillers follow PAD and EOS, so every other ID grows by 103."""
    masks = [
        settings.text(key) if key in settings.stated else usual
        for key, usual in (("mask_token", "<mask_1>"), ("mask_token_sent", "<mask_2>"))
    ]
    fillers = _pieces(_pegasus_fillers(settings), _UNLIKELY)
    return _named(settings, "pad", "eos") + _pieces(dict.fromkeys(masks)) + fillers + pieces[2:]


def pegasus_tokens(tokens: list[AddedToken], settings: Settings) -> list[AddedToken]:
    mask = settings.token("mask_token_sent")
    masks = [mask] if mask and mask not in tokens else []
    return masks + special_tokens(_pegasus_fillers(settings))


def _sentinels(settings: Settings) -> list[str]:
    count = settings.number("extra_ids", MAX_ADDED_TOKENS)
    return [f"<extra_id_{number}>" for number in range(count)]


def t5(pieces: Pieces, settings: Settings) -> Pieces:
    """The sentinels count down, so that <extra_id_0> has the last ID."""
    return pieces + _pieces(reversed(_sentinels(settings)))


def t5_tokens(tokens: list[AddedToken], settings: Settings) -> list[AddedToken]:
    if any("<extra_id_" in token.text for token in tokens):
        return tokens
    return tokens + special_tokens(_sentinels(settings))


def with_tokens(texts: str, tokens: list[AddedToken], _: Settings) -> list[AddedToken]:
    return tokens + special_tokens(texts.split())


def language_first(settings: Settings) -> tuple[str, str]:
    if settings.flag("legacy_behaviour"):
        return language_last(settings)
    language = _source_language(settings)
    return f"{language} A eos", f"{language} A B eos"


def language_last(settings: Settings) -> tuple[str, str]:
    language = _source_language(settings)
    return f"A eos {language}", f"A B eos {language}"


def _source_language(settings: Settings) -> str:
    return "".join((settings.text("src_lang") or settings.text("usual_lang") or "").split())


def seamless_template(settings: Settings) -> tuple[str, str]:
    language = "".join((settings.text("src_lang") or "eng").strip("_").split())
    return f"__{language}__ A eos", f"__{language}__ A B eos"


def whisper_template(settings: Settings) -> tuple[str, str]:
    names = ["startoftranscript"]
    if language := settings.text("language"):
        spelled = "_".join(language.lower().split())
        entries = (entry.split(":") for entry in _WHISPER_LANGUAGES.split())
        names.append(next((entry[0] for entry in entries if spelled in entry), spelled))
    if task := settings.text("task"):
        names.append("transcribe" if task == "transcribe" else "translate")
    if not settings.flag("predict_timestamps"):
        names.append("notimestamps")
    start = " ".join(f"<|{name}|>" for name in names)
    return f"{start} A eos", f"{start} A B:1 eos:1"
