"""The Transformers trainer, with tuimon as a callback. A tiny GPT-2 learns to count; nothing is downloaded.

python examples/train_transformers.py runs/a
"""

import sys

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

from tuimon.integrations.transformers import TuimonCallback

NUMBERS = 50


def sequences(count):
    tokens = (torch.randint(NUMBERS, (count, 1)) + torch.arange(16)) % NUMBERS
    return [{"input_ids": row, "labels": row} for row in tokens]


size = {"vocab_size": NUMBERS, "n_positions": 16, "n_embd": 32, "n_layer": 1, "n_head": 2}
arguments = TrainingArguments(
    sys.argv[1], num_train_epochs=3, learning_rate=0.003, logging_steps=4, eval_strategy="epoch", report_to=[]
)
trainer = Trainer(
    GPT2LMHeadModel(GPT2Config(**size, bos_token_id=0, eos_token_id=0)),
    arguments,
    train_dataset=sequences(256),
    eval_dataset=sequences(64),
    callbacks=[TuimonCallback(sys.argv[1])],
)
trainer.train()
