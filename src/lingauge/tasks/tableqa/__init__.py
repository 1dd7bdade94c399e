"""Table question answering: m³TQA and users' own sets."""
