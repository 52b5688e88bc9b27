<?xml version="1.0"?>
<!-- Every job in these tests, Hadoop's own included, runs on Ferberite unless it says otherwise. -->
<configuration>
  <property>
    <name>mapreduce.job.map.output.collector.class</name>
    <value>io.ferberite.hadoop.FerberiteOutputCollector</value>
  </property>
  <property>
    <name>mapreduce.job.reduce.shuffle.consumer.plugin.class</name>
    <value>io.ferberite.hadoop.FerberiteShuffle</value>
  </property>
  <property>
    <name>mapreduce.ferberite.strict</name>
    <value>true</value>
  </property>
  <property>
    <name>mapreduce.client.completion.pollinterval</name>
    <value>10</value>
  </property>
  <property>
    <name>mapreduce.client.progressmonitor.pollinterval</name>
    <value>20</value>
  </property>
  <property>
    <name>mapreduce.jobtracker.staging.root.dir</name>
    <value>${hadoop.tmp.dir}/staging</value>
  </property>
  <property>
    <name>mapreduce.admin.map.child.java.opts</name>
    <value>-XX:TieredStopAtLevel=1 -Xlog:library:file=@LINK_LOGS@/%p.log</value>
  </property>
  <property>
    <name>mapreduce.admin.reduce.child.java.opts</name>
    <value>-XX:TieredStopAtLevel=1 -Xlog:library:file=@LINK_LOGS@/%p.log</value>
  </property>
  <property>
    <name>yarn.app.mapreduce.am.admin-command-opts</name>
    <value>-XX:TieredStopAtLevel=1 -Xlog:library:file=@LINK_LOGS@/%p.log</value>
  </property>
  <property>
    <name>test.link-logs</name>
    <value>@LINK_LOGS@</value>
  </property>
  <property>
    <name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name>
    <value>100</value>
  </property>
</configuration>
