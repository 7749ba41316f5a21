"""Make the package's text embeddings again, after a change to its phrases or words: python examples/text_embeddings.py

Only new texts are embedded. For another default scorer all are, which takes about 40 minutes on a slow core.
"""

from hf_visual_logits import load_scorer
from hf_visual_logits.scoring.lexicon import word_prompts
from hf_visual_logits.scoring.stored_embeddings import write_packaged
from hf_visual_logits.scoring.vocabulary import read_vocabulary
from hf_visual_logits.scoring.word_list import word_list

texts = [*(phrase.prompt for phrase in read_vocabulary()), *word_prompts(word_list())]
write_packaged(load_scorer(dtype="float32"), texts)
