"""The joint model around its network: preparing notes, running them and decoding the result.

Training and both runtimes share this code.
"""
