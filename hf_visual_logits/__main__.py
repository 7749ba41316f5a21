"""`python -m hf_visual_logits`, the form that torchrun and accelerate can launch."""

from .cli.main import main

raise SystemExit(main())
