FROM python:3.11-slim

# The fonts let a PDF print any script, and emoji.
RUN apt-get update && apt-get install -y --no-install-recommends git fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/*

# To run your own copy, use: hf-visual-logits[studio] @ git+<its address>
RUN pip install --no-cache-dir 'hf-visual-logits[studio]'

# A Space runs as user 1000, and its persistent storage, if it has any, is at /data.
RUN useradd --create-home --uid 1000 studio && install -d -o studio /data
USER studio
ENV HF_VISUAL_LOGITS_STUDIO=/data/stories

# Every visitor can reach it, so it is given no folder.
EXPOSE 7860
CMD ["hf-visual-logits", "studio", "--host", "0.0.0.0", "--port", "7860", "--no-browser"]
