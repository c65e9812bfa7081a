import os

from redshank.schema.files import replacing


def test_a_pipe_behind_a_link_is_written_to_and_not_replaced(tmp_path):
    pipe, link = tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    link.symlink_to(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(link) as stream:
        stream.write(b"result")
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"result", True)
    os.close(reader)


def test_a_file_behind_a_descriptor_is_appended_to(tmp_path):
    with (tmp_path / "log").open("ab", buffering=0) as log:
        log.write(b"earlier ")
        with replacing(tmp_path.joinpath("/dev/fd", str(log.fileno()))) as stream:
            stream.write(b"result")
    assert (tmp_path / "log").read_bytes() == b"earlier result"
