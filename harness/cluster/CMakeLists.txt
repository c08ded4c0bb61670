target_sources(clrig_harness PRIVATE
  campaign.cpp campaign_watch.cpp dispatch.cpp htcondor.cpp inside.cpp on_node.cpp scheduler.cpp sharing.cpp
  slurm.cpp terms.cpp)
target_sources(clrig PRIVATE ../cli/cluster.cpp ../cli/cluster_job.cpp ../cli/merge.cpp)
