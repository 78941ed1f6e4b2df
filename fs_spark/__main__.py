from fs_spark.cli import main

main()
