"""Write a capture's flows as CSV with NFStream: `nfstream_flows.py CAPTURE OUTPUT`, in NFStream's environment."""

import sys

from nfstream import NFStreamer

if __name__ == "__main__":
    capture, output = sys.argv[1:]
    # The statistics of length and timing are ones that Redshank's flows also carry.
    NFStreamer(source=capture, statistical_analysis=True).to_csv(output)
