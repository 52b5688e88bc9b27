"""A user's PySpark application. It shuffles natively and then on stock, and fails if they differ.

It keeps its UI up until the file that its argument names exists.
"""

import os
import sys
import time
from operator import add

import pandas
from pyspark.sql import SparkSession
from pyspark.sql.functions import col, pandas_udf

spark = SparkSession.builder.getOrCreate()


@pandas_udf("long")
def total(values: pandas.Series) -> int:
    return values.sum()


def results():
    rows = spark.range(0, 30000, 1, 3).selectExpr("id % 97 as key", "id", "md5(string(id)) as text")
    pairs = spark.sparkContext.parallelize(range(50000), 3).map(lambda i: (str(i % 999), i))
    smallest = rows.groupBy("key").applyInPandas(
        lambda group: group.nsmallest(2, "id"), rows.schema
    )
    return [
        rows.repartition(5, "key").orderBy("text").collect(),
        sorted(rows.groupBy("key").agg(total("id")).collect()),
        sorted(smallest.collect()),
        pairs.reduceByKey(add, 4).sortByKey().collect(),
        sorted(pairs.groupByKey(2).mapValues(sorted).collect()),
    ]


print("The session has started.", flush=True)
native = results()
print("The native half has ended.", flush=True)
plan = spark.range(9).sortWithinPartitions(-col("id"))._jdf.queryExecution().executedPlan()
assert "FerberiteSort" in plan.toString()
spark.sql("SET spark.ferberite.enabled=false")
assert native == results()
print("Same as stock. The UI is at", spark.sparkContext.uiWebUrl, flush=True)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.1)
spark.stop()
