"""Real attacks, spliced into real benign days: how many does a detector find that knows no attack?"""
