"""A Hugging Face encoder made on the spot, and a store with a name encoder tuned from it."""

from string import ascii_lowercase

import pyarrow as pa

from modelling.encoders.name_encoder import NameEncoder, name_vectors, names_in
from modelling.encoders.name_tuning import tuned_encoder
from modelling.knowledge.arrow_store import ArrowStore


def tiny_model(folder):
    """Write a random BERT that spells words in Latin letters, and return its folder."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [*ascii_lowercase, *(f"##{letter}" for letter in ascii_lowercase)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    BertTokenizer(vocab={piece: id_ for id_, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 1}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return folder


def with_encoder(tables, model, steps=30, transformer=True):
    """Return a store of these tables, and of an encoder that is tuned on their aliases."""
    names = names_in(ArrowStore(tables))
    synonyms = tables["aliases"].select(["alias", "entity"]).rename_columns(["name", "entity"])
    parts, features = tuned_encoder(
        names, synonyms, str(model), transformer, steps, 1, "cpu", report=lambda *_: None
    )
    vectors = pa.concat_tables(name_vectors(NameEncoder(parts, features), names))
    return ArrowStore(
        tables | {"name_encoder": parts, "name_features": features, "name_vectors": vectors}
    )
