<!-- What lets Spark read Iceberg, for the tests of exports. tools/broker.py has Maven fetch it. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>elek</groupId>
  <artifactId>iceberg-spark</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.iceberg</groupId>
      <artifactId>iceberg-spark-runtime-4.1_2.13</artifactId>
      <version>1.12.0</version>
    </dependency>
  </dependencies>
</project>
