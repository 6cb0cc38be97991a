package kinds

import (
	"context"
	"slices"

	"github.com/tiphys-tf/tiphys/internal/provider/kubernetes/typed"
	"github.com/tiphys-tf/tiphys/internal/schema"
)

// planService marks the attributes that the server will recompute as unknown.
func planService(_ context.Context, p *typed.Plan) error {
	config := p.Config.Get("spec")
	if p.Prior.IsNull() || config.IsUnknown() || !p.HasChanged("spec") {
		return nil
	}
	var recomputed []string
	if p.HasChanged("spec", "type") {
		recomputed = append(recomputed, "external_traffic_policy", "health_check_node_port")
		p.Planned = p.Planned.With(schema.Unknown(), "status")
		if plannedType := p.Planned.Get("spec", "type"); plannedType.IsUnknown() || plannedType.AsString() == externalNameService ||
			p.Prior.Get("spec", "type").AsString() == externalNameService {
			recomputed = append(recomputed, "cluster_ip", "cluster_ips", "ip_families", "ip_family_policy", "internal_traffic_policy")
		}
	}
	if p.HasChanged("spec", "external_traffic_policy") {
		recomputed = append(recomputed, "health_check_node_port")
	}
	if p.HasChanged("spec", "external_ips") {
		recomputed = append(recomputed, "external_traffic_policy")
	}
	if p.HasChanged("spec", "ip_families") || p.HasChanged("spec", "ip_family_policy") {
		recomputed = append(recomputed, "cluster_ips", "ip_families", "ip_family_policy")
	}
	for _, name := range recomputed {
		if config.Get(name).IsNull() {
			p.Planned = p.Planned.With(schema.Unknown(), "spec", name)
		}
	}
	if ports := config.Get("port").Items(); len(ports) > 0 {
		p.Planned = p.Planned.With(planPorts(p, ports), "spec", "port")
	}
	return nil
}

// planPorts keeps the node_port and target_port of each port, even if its index changes.
func planPorts(p *typed.Plan, configured []schema.Value) schema.Value {
	spec := p.Planned.Get("spec")
	planned := slices.Clone(spec.Get("port").Items())
	priorPorts := matchPorts(planned, p.Prior.Get("spec", "port").Items())
	for i, config := range configured {
		target := priorPorts[i].Get("target_port")
		if port := planned[i].Get("port"); port.AsString() != priorPorts[i].Get("port").AsString() || port.IsUnknown() {
			target = schema.Unknown()
		}
		nodePort := priorPorts[i].Get("node_port")
		isReassigned := slices.ContainsFunc(configured, func(other schema.Value) bool {
			return other.Get("node_port").IsUnknown() || nodePort.AsInt() != 0 && other.Get("node_port").AsInt() == nodePort.AsInt()
		})
		switch serviceType := spec.Get("type"); {
		case serviceType.AsString() == clusterIPService || serviceType.AsString() == externalNameService:
			if nodePort.AsInt() != 0 {
				nodePort = schema.Value{}
			}
		case serviceType.IsUnknown() || isReassigned || nodePort.AsInt() == 0:
			nodePort = schema.Unknown()
		}
		for name, value := range map[string]schema.Value{"target_port": target, "node_port": nodePort} {
			if config.Get(name).IsNull() {
				planned[i] = planned[i].With(value, name)
			}
		}
	}
	return schema.ListValue(planned...)
}

// matchPorts returns the item of prior for each of ports, matched by name or else by number.
// The result is unknown for a new port, and for all ports while any name, number or protocol is unknown.
func matchPorts(ports, prior []schema.Value) []schema.Value {
	matches := slices.Repeat([]schema.Value{schema.Unknown()}, len(ports))
	if slices.ContainsFunc(ports, func(port schema.Value) bool {
		return port.Get("name").IsUnknown() || port.Get("port").IsUnknown() || port.Get("protocol").IsUnknown()
	}) {
		return matches
	}
	unmatched := slices.Clone(prior)
	for _, matchAttributes := range [][]string{{"name"}, {"port", "protocol"}} {
		for i, port := range ports {
			j := slices.IndexFunc(unmatched, func(priorPort schema.Value) bool {
				return !slices.ContainsFunc(matchAttributes, func(name string) bool { return priorPort.Get(name).AsString() != port.Get(name).AsString() })
			})
			if j >= 0 && matches[i].IsUnknown() {
				matches[i] = unmatched[j]
				unmatched = slices.Delete(unmatched, j, j+1)
			}
		}
	}
	return matches
}
