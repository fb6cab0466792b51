"""The built-in texts on which two tokenizers are compared. They are model-written."""

from __future__ import annotations

from random import Random

NAMED_SAMPLES = {
    "English": "The general said she'd mail 2000 letters by 3:45, but they didn't arrive.",
    "French": "Où est passé le cœur de l'été ? Les élèves l'attendaient déjà.",
    "German": "Die größte Brücke führt über den Fluss, und Fußgänger dürfen sie nutzen.",
    "Spanish": "¿Cuántos años tiene el niño que llegó mañana tras mañana?",
    "Turkish": "İstanbul'da ılık bir sabah, çocuklar okula doğru yürüyordu.",
    "Vietnamese": "Buổi sáng, người dân đi chợ để mua rau và trái cây.",
    "Russian": "Поезд пришёл вовремя, и мы успели на вечерний концерт.",
    "Greek": "Ο δρόμος προς τη θάλασσα ήταν γεμάτος ελιές.",
    "Arabic": "وصل القطار إلى المدينة قبل غروب الشمس.",
    "Hebrew": "הרכבת הגיעה לעיר לפני שקיעת השמש.",
    "Hindi": "रेलगाड़ी सूरज ढलने से पहले शहर पहुँच गई।",
    "Bengali": "সূর্য ডোবার আগেই ট্রেনটি শহরে পৌঁছে গেল।",
    "Tamil": "சூரியன் மறைவதற்கு முன் ரயில் நகரத்தை அடைந்தது.",
    "Thai": "รถไฟมาถึงเมืองก่อนพระอาทิตย์ตก",
    "Amharic": "ባቡሩ ፀሐይ ከመጥለቋ በፊት ከተማ ደረሰ።",
    "Chinese": "火车在日落之前到达了这座城市。",
    "Japanese": "日が沈む前に、電車はターミナルに着きました。",
    "Korean": "기차는 해가 지기 전에 도시에 도착했습니다.",
    "code": 'def total(rows):\n\tif not rows:\r\n        return {"sum": 0x1F}  # none\n\n\n',
    "numbers": "1 22 333 4444 1234567 3.14159 -0.5e10 1,000,000 2026-12-25",
    "emoji": "Well done 🦜👩‍👩‍👧 🇯🇵 ❤️!",
}

# Where libraries tend to differ: whitespace, marks, case, digits, controls and their own markers.
_EDGE_CASES = (
    *(
        "e\u0323\u0301",
        "e\u0301\u0301",
        "e\u0301",
        "é",
        "\u0301",
        "\u1112\u1161\u11ab",
        "ﬁ",
        "Ａ",
        "½",
        "ｶﾞ",
    ),
    *(" ", "  ", "   ", " " * 17, " " * 40, "\t", "\n", "\n\n", "\r\n", "\r", "\xa0", "\u3000"),
    *("\u200b", "\u200d", "\ufeff", "\ufffd", "\x00", "\x04", "\x1b", "\x85", "\U0010ffff"),
    *("a", "the", "The", "HELLO", "camelCase", "snake_case", "İ", "ß", "x" * 101, "end.", "If"),
    *("'s", "'LL", "n't", "’", '"', ".", ",", "...", "-----", "==", "/", "\\", "#", "##", "<", ">"),
    *("0", "12", "2000", "1000000", "٣٤", "世界", "да", "தமிழ்", "𠀀", "🦜", "▁", "Ġ", "<0x41>"),
)
_NUM_MIXES = 2000


def sample_texts() -> list[str]:
    random = Random(0)
    mixes = (
        "".join(random.choices(_EDGE_CASES, k=random.randint(2, 8))) for _ in range(_NUM_MIXES)
    )
    return list(dict.fromkeys([*NAMED_SAMPLES.values(), "", *_EDGE_CASES, *mixes]))


def in_context(text: bytes) -> list[bytes]:
    """A token alone, between words, inside a word, before a byte token's name, and doubled."""
    templates = (b"%b", b"a %b b", b"%bs", b"x%bq", b"%b<0x41>", b"%b\n")
    return [*(template % text for template in templates), text * 2]
