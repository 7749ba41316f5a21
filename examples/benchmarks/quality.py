"""How good the stories are: trained, untrained and from the bare call, beside their peers and their ablations."""

from pathlib import Path

from tables import print_results, print_setup
from transformers import AutoModelForImageTextToText, AutoProcessor
from workspace import Row, System, Workspace, arguments

from hf_visual_logits.data.albums import Album
from hf_visual_logits.data.defaults import DEFAULT_MODEL
from hf_visual_logits.data.photos import load_photo
from hf_visual_logits.data.sentences import split_sentences

METRICS = "bleu,cider,match,perplexity,repeat,words"
TESTED = ("cider", "match", "perplexity", "repeat")
ABLATIONS = {
    "scorer": {"strength": 0},
    "penalty": {"degeneration_penalty": 1e-6},  # At 0, foresight would go too.
    "foresight": {"foresight": 0},
    "bonus": {"cued_bonus": 0, "cue_order": 0, "urgency": 0, "absence_penalty": 0},
    "cues": {"cues": False},
}


def captions(workspace: Workspace, name: str) -> Path:
    """A vision-language model's sentence for each photo by itself."""
    model, processor = (
        AutoModelForImageTextToText.from_pretrained(name, dtype="float32"),
        AutoProcessor.from_pretrained(name),
    )
    request = "Describe this photo in one short sentence."
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": request}]}]
    prompt = processor.apply_chat_template(chat, add_generation_prompt=True)

    def rows(batch: list[Album]) -> list[Row]:
        (album,) = batch
        photos = [[load_photo(photo)] for photo in album.images]
        inputs = processor(text=[prompt] * len(photos), images=photos, do_image_splitting=False, return_tensors="pt")
        output = model.generate(**inputs, max_new_tokens=30, do_sample=False)[:, inputs.input_ids.shape[1] :]
        texts = processor.batch_decode(output, skip_special_tokens=True)
        return [{"id": album.id, "story": " ".join(first for text in texts for first in split_sentences(text)[:1])}]

    return workspace.write("captions", {"model": name, "instruction": request}, rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--untrained", default=DEFAULT_MODEL)
    parser.add_argument("--stock", default="openai-community/gpt2")
    parser.add_argument("--captioner", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="'' for none")
    args = parser.parse_args()
    workspace = Workspace(args)
    print_setup()

    trained = workspace.tell("default", System(args.model))
    files = {
        **workspace.peer,
        "trained GPT-2": trained,
        "`tell`, no training": workspace.tell("untrained", System(args.untrained)),
        "bare `generate()`, stock GPT-2": workspace.tell("bare", System(args.stock, settings={"cues": False})),
    }
    if args.captioner:
        files["a caption for each photo"] = captions(workspace, args.captioner)
    print_results(workspace.score(files, METRICS), (*TESTED, "bleu4", "words"), TESTED)

    files = {"`default`": trained}
    for part, settings in ABLATIONS.items():
        files[f"no {part}"] = workspace.tell(f"no-{part}", System(args.model, settings=settings))
    files["`fast`: no scorer, penalty or foresight"] = workspace.tell("fast", System(args.model, "fast"))
    print_results(workspace.score(files, METRICS + ",photos"), (*TESTED, "photo_score"), (*TESTED, "photo_score"))


if __name__ == "__main__":
    main()
