"""The two models joined: agents on a signed network observe an election's news, true and fake."""

from doxa.joined.runs import campaign
from doxa.joined.wary import WaryChoice, choose_wary

__all__ = ["WaryChoice", "campaign", "choose_wary"]
