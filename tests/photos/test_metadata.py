import struct
from datetime import UTC, datetime

import pytest
from PIL import ExifTags, Image

from hf_visual_logits.photos.library import read_library
from hf_visual_logits.photos.metadata import read_metadata
from hf_visual_logits.photos.written_times import since_1970, time_in_field, time_in_name

Tag = ExifTags.Base


def xmp(attributes="", elements=""):
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        'xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/" {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


def described(text):
    languages = f'<rdf:li xml:lang="de">Anders</rdf:li><rdf:li xml:lang="x-default">{text}</rdf:li>'
    return xmp(elements=f"<dc:description><rdf:Alt>{languages}</rdf:Alt></dc:description>")


def iptc(fields):
    records = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text for number, text in fields.items())
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    return b"\xff\xed" + struct.pack(">H", len(block) + 2) + block


def photo(path, tags=(), **options):
    exif = Image.Exif()
    for tag, value in dict(tags).items():
        (exif.get_ifd(ExifTags.IFD.Exif) if tag in (Tag.DateTimeOriginal, Tag.UserComment) else exif)[tag] = value
    Image.new("RGB", (8, 8)).save(path, exif=exif, **options)
    return path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024:06:04 10:00:05\0", "2024-06-04T10:00:05"),
        ("2024/06/04 10:00:05", "2024-06-04T10:00:05"),
        ("2024-6-4 9:05", "2024-06-04T09:05:00"),
        ("2024.06.04 10.00.05", "2024-06-04T10:00:05"),
        ("2024-06-04T10:00:05.25+02:00", "2024-06-04T10:00:05.250000+02:00"),
        ("2024-06-04T10:00-04:00", "2024-06-04T10:00:00-04:00"),
        ("2024-06-04T10:00:05Z", "2024-06-04T10:00:05+00:00"),
        ("20240604 100005-0330", "2024-06-04T10:00:05-03:30"),
        ("1961-06-04", "1961-06-04T12:00:00"),
        ("04.06.2024 10:00", "2024-06-04T10:00:00"),
        ("6/24/2024 12:10:00 AM", "2024-06-24T00:10:00"),
        ("Tue Jun  4 10:00:05 2024", "2024-06-04T10:00:05"),
        ("04/06/2024 10:00", None),
        ("0000:00:00 00:00:00", None),
        ("    :  :     :  :  ", None),
    ],
)
def test_each_spelling_of_a_time(text, expected):
    assert ((time := time_in_field(text)) and time.isoformat()) == expected


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("IMG-20240602-WA0001", "2024-06-02T12:00:00"),
        ("WhatsApp Image 2024-06-02 at 4.38.44 PM (1)", "2024-06-02T16:38:44"),
        ("Screenshot 2024-06-02 at 4.38.44\u202fPM", "2024-06-02T16:38:44"),
        ("Capture d’écran 2024-06-02 à 16.38.44", "2024-06-02T16:38:44"),
        ("Screenshot_2024-06-02-16-38-44-123_com.app", "2024-06-02T16:38:44"),
        ("IMG20240602163844", "2024-06-02T16:38:44"),
        ("20240602_163844_HDR", "2024-06-02T16:38:44"),
        ("PXL_20240602_163844500.MP", "2024-06-02T16:38:44.500000+00:00"),
        ("signal-2024-06-02-163844_002", "2024-06-02T16:38:44"),
        ("photo_7@02-06-2024_16-38-44", "2024-06-02T16:38:44"),
        ("FB_IMG_1717236000000", "2024-06-01T10:00:00+00:00"),
        ("20240602_0001", "2024-06-02T12:00:00"),
        ("20240602-17", "2024-06-02T12:00:00"),
        ("2001051234_9f8e7d6c5b", None),
        ("000000391895", None),
        ("DSC_2024", None),
        ("P1010101", None),
    ],
)
def test_dates_in_file_names(stem, expected):
    assert ((time := time_in_name(stem)) and time.isoformat()) == expected


def test_a_time_before_1970_needs_no_help_from_the_system():
    assert since_1970(-86400 * 365) == datetime(1969, 1, 1, tzinfo=UTC)
    assert since_1970(1e30) is None


def test_a_time_is_found_wherever_it_is_kept(tmp_path):
    photo(tmp_path / "g.jpg", {Tag.DateTimeOriginal: "2024/06/01 10:00:00"})
    photo(tmp_path / "IMG-20240602-WA0001.jpg", {Tag.DateTime: "2025:01:01 10:00:00"})
    photo(tmp_path / "d.jpg")
    (tmp_path / "d.jpg.xmp").write_bytes(xmp('exif:DateTimeOriginal="2024-06-03T10:00:00"'))
    photo(tmp_path / "c.jpg", {Tag.DateTimeOriginal: "2000:01:01 00:00:00"})
    (tmp_path / "c.XMP").write_bytes(xmp(elements="<photoshop:DateCreated>2024-06-04</photoshop:DateCreated>"))
    photo(tmp_path / "b.webp", xmp=xmp('photoshop:DateCreated="2024-06-05T10:00"'))
    photo(tmp_path / "a.jpg", extra=iptc({55: b"20240606", 60: b"100000"}))
    library = read_library(tmp_path, by_time=True)
    assert [photo.name[0] for photo in library.photos] == list("gIdcba") and not library.remarks
    assert [photo.chapter for photo in library.photos] == [f"{day} June 2024" for day in range(1, 7)]


@pytest.mark.parametrize(
    "kept",
    [
        {"tags": {Tag.ImageDescription: "Zoë’s  goats\n".encode()}},
        {"tags": {Tag.ImageDescription: "OLYMPUS DIGITAL CAMERA"}, "xmp": described("Zoë’s goats")},
        {"tags": {Tag.XPComment: "Zoë’s goats\0".encode("utf-16-le")}},
        {"tags": {Tag.UserComment: b"UNICODE\0" + "Zoë’s goats".encode("utf-16-be")}},
        {"extra": iptc({120: "Zoë’s goats".encode()}), "xmp": b"<damaged"},
    ],
)
def test_a_description_in_the_photo_is_its_note(tmp_path, kept):
    assert read_library(photo(tmp_path / "a.jpg", **kept)).photos[0].note == "Zoë’s goats"


def test_an_xmp_sidecars_description_goes_first(tmp_path):
    (tmp_path / "a.xmp").write_bytes(described("New"))
    assert read_metadata(photo(tmp_path / "a.jpg", xmp=described("Old")), tmp_path / "a.xmp").descriptions[0] == "New"


def test_what_a_camera_wrote_is_no_note(tmp_path):
    cameras = ["SONY DSC", "KODAK Digital Still Camera", "<Samsung D60>", "DCIM\\100GOPRO", "default", "dav", "   "]
    cameras += ["Exif_JPEG_PICTURE", "IMG_0042", "oplus_32", "filter: 0; jpegRotation: 90; hdr: 0", "Acme X"]
    people = [
        "My first digital camera",
        "Goats",
        "2024年の夏",
        "Start 10:30, finish 12:45, lunch",
        "DAD AND HIS CAMERA",
    ]
    for number, text in enumerate(cameras + people):
        photo(tmp_path / f"{number}.jpg", {Tag.ImageDescription: text.encode(), Tag.Make: "Acme", Tag.Model: "X"})
    assert [photo.note for photo in read_library(tmp_path).photos] == [None] * len(cameras) + people
