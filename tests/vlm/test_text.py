import pytest
from hypothesis import given
from hypothesis import strategies as st

from vlm import prompts
from vlm.text import is_complete, tidy, without_markup


@pytest.mark.parametrize(
    ("raw", "kept", "complete"),
    [
        (" A man\n sits. ", "A man sits.", False),
        ("A man sits. He holds a", "A man sits.", False),
        ("A man sits. He reads! He smiles.", "A man sits. He reads!", True),
        ("A man sits. USER: And now?", "A man sits.", True),
        ("A man sits</s>Hello.", "A man sits", True),
        ("A man sits.<|im_end|>", "A man sits.", True),
        ("A man sits. A man sits.", "A man sits.", True),
        ("He holds a bag, a bag, a bag, a", "He holds a bag", True),
        ("He is very very tall.", "He is very very tall.", False),
        ("It is 1.5 m wide. Mr. Lee has 2.", "It is 1.5 m wide. Mr. Lee has 2.", False),
        ("There are 1000 seats.", "There are 1000 seats.", False),
        ('The sign says "Stop." A man', 'The sign says "Stop."', False),
        ("1. A man sits. 2. A woman stands.", "A man sits. A woman stands.", True),
        ("有人坐着。有人", "有人坐着。", False),
        ("Yes", "Yes", False),
        ("3.", "3.", False),
        ("", "", False),
    ],
)
def test_output_is_cut_at_stops_repetition_and_whole_sentences(raw, kept, complete):
    assert (tidy(raw), is_complete(raw)) == (kept, complete)


@given(
    st.lists(st.sampled_from(["a", "bus", " ", " ", ".", "\n", "\u2028", "USER:", "1", "é", "</s>"])).map(
        "".join
    )
)
def test_any_output_becomes_one_trimmed_line_without_a_stop_string(raw):
    kept = tidy(raw)
    assert kept == " ".join(kept.split())
    assert "</s>" not in kept


@pytest.mark.parametrize("markup", ["<video>", "<|im_end|>", "</s>", "<<image>image>"])
def test_a_question_cannot_hold_a_models_special_tokens(markup):
    cleaned = without_markup(f"Is {markup} 2 < 3?")
    assert cleaned.endswith("2 < 3?")
    assert markup not in cleaned
    assert "<image>" not in cleaned


@pytest.mark.parametrize(
    ("typed", "question"),
    [
        ("Is there a dog?", "Is there a dog?"),
        ("  is there\n a dog ", "Is there a dog?"),
        ("IS THERE A DOG??", "Is there a dog?"),
        ("Is there a dog? Answer yes or no.", "Is there a dog?"),
        ("Is there a dog? Please answer only with yes or no.", "Is there a dog?"),
        ("Is there a dog (yes/no)?", "Is there a dog?"),
        ("Is the door open or not?", "Is the door open?"),
        ("Can you see a pram?", "Can you see a pram?"),
        ("Is someone on the floor?", "Is anyone on the floor?"),
        ("Is there a person lying down?", "Is anyone lying down?"),
        ("Is there a person?", "Is there a person?"),
        ("Is he sitting or standing?", None),
        ("Is nobody standing?", None),
        ("Isn't there a dog?", None),
        ("Can you describe the cabin?", None),
        ("Is there a dog? What colour is it?", None),
        ("How many are standing?", None),
        ("?", None),
    ],
)
def test_only_one_plain_yes_or_no_question_is_taken_as_closed(typed, question):
    assert prompts.closed_question(typed) == question
