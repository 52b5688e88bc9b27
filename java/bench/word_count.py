"""The benchmark's PySpark job. It writes a digest of its result to the file that it is given."""

import operator
import sys
import zlib
from pathlib import Path

from pyspark import SparkConf, SparkContext


def word(number: int) -> tuple[str, int]:
    return f"key-{number * 2654435761 % 500_009}", 1


def digest(pair: tuple[str, int]) -> int:
    return zlib.crc32(repr(pair).encode())


SparkContext._ensure_initialized()
jvm = SparkContext._jvm
running = jvm.JavaSparkContext(jvm.org.apache.spark.SparkContext.getOrCreate())
context = SparkContext(jsc=running, conf=SparkConf(_jconf=running.getConf()))
counts = context.range(2_000_000, numSlices=8).map(word).reduceByKey(operator.add, 8)
Path(sys.argv[1]).write_text(str(counts.map(digest).sum()))
