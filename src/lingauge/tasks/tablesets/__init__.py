"""Build table question sets in new languages with the method of the m³TQA paper."""
