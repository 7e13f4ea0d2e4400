"""Scoring a crew, or plain code, on labelled cases."""
