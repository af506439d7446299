package kayenta

// metricResult is how the judge classed one metric.
type metricResult struct {
	Name, Classification string
	Muted                bool
}

// unjudged reports whether the score leaves the metric out without the config's leave.
func (m metricResult) unjudged(config canaryConfig) bool {
	if m.Muted {
		return false
	}
	switch m.Classification {
	case "Pass", "High", "Low":
		return false
	case "NodataFailMetric": // The metric has mustHaveData: true, and has lowered the score.
		return false
	case "Nodata":
		return !config.waivesData(m.Name)
	}
	return true // Error, or a class that is not known.
}

func onlyLackData(results []metricResult) (lacking bool) {
	for _, m := range results {
		switch {
		case m.Muted, m.Classification == "Pass":
		case m.Classification == "Nodata", m.Classification == "NodataFailMetric":
			lacking = true
		default:
			return false
		}
	}
	return lacking
}

// canaryConfig is what is read of the config that an execution ran with.
type canaryConfig struct {
	Metrics []struct {
		Name                   string
		AnalysisConfigurations struct {
			Canary struct {
				MustHaveData any // Kayenta stores whatever it was given.
			}
		}
	}
}

// waivesData reports whether a metric spells out mustHaveData: false. That is also Kayenta's default,
// but a config that is silent has not chosen to pass on a query that finds nothing.
func (c canaryConfig) waivesData(name string) bool {
	for _, metric := range c.Metrics {
		if metric.Name == name {
			required, set := metric.AnalysisConfigurations.Canary.MustHaveData.(bool)
			return set && !required
		}
	}
	return false
}
