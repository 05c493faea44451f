"""The results of AMD's profilers: rocprofv3, the legacy rocprof and rocprof-compute."""
